"""CUDA, HIP and OpenCL files as input, and routines against their meanings."""

import runpy

from tests.support.cli import ROOT, needs, results, smtsem

CLANG, CUDA = needs("clang-22", "opt-22"), needs("clang-22", "opt-22", "nvcc")
LIBRARIES = ROOT / "benchmarks/libraries"

RACE = """
kernel void reverse(global int *data) {
  local int tile[128];
  int t = get_local_id(0);
  tile[t] = data[t];
#ifndef FORGETFUL
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  int mirrored = tile[127 - t];
  data[t] = mirrored;
}
"""
BUTTERFLY = """
template <class T> __attribute__((device)) T exchanged(T x, int by) {
  int lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
  return __builtin_amdgcn_ds_bpermute((lane ^ by) << 2, x);
}
namespace wave {
static inline __attribute__((device)) unsigned sum(unsigned total) {
  for (int by = 1; by < LANES; by *= 2) total += exchanged(total, by);
  return total;
}
}
"""


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def verdicts(*arguments):
    return {result["name"]: result["verdict"] for result in results(*arguments, "--brief", "--timeout", 200)}


class TestWithClang:
    pytestmark = CLANG

    def test_a_race_is_shown_at_its_source_lines(self, tmp_path):
        file = written(tmp_path, "reverse.cl", RACE)
        assert verdicts("verify", file, "--block", 128) == {"reverse": "proved"}
        shown = smtsem("verify", file, "--block", 128, "--cflags=-DFORGETFUL", "--timeout", 200)
        assert shown.status == 1 and "line 5" in shown.out and "line 9" in shown.out

    def test_an_inline_routine_is_checked_against_its_meaning(self, tmp_path):
        file = written(tmp_path, "sum.hip", BUTTERFLY)
        spec = written(tmp_path, "sum.spec", "active full\nop wave.sum(x: i32) -> i32 { return reduce(add, x) }\n")
        assert verdicts("compare", spec, file, "--cflags=-DLANES=64") == {"wave::sum": "proved"}
        shown = smtsem("compare", spec, file, "--cflags=-DLANES=32", "--timeout", 200)
        assert shown.status == 1 and "%total" in shown.out and "8 | for (int by = 1;" in shown.out

    def test_a_template_is_instantiated_at_the_types_of_its_meaning(self, tmp_path):
        file = written(tmp_path, "sum.hip", BUTTERFLY)
        spec = "active full\nop exchanged(x: i32, by: i32) -> i32 { return x[(lane ^ by) & 63] }\n"
        found = verdicts("compare", written(tmp_path, "a.spec", spec), file, "--cflags=-DLANES=64")
        assert found == {"exchanged": "proved"}

    def test_an_access_outside_a_local_array_is_not_optimised_away(self, tmp_path):
        code = "static void put(int *to, int at) { to[at] = 1; }\n"
        code += "kernel void k(global int *out) { int a[2] = {0, 0}; put(a, 2); *out = a[0]; }\n"
        assert verdicts("verify", written(tmp_path, "k.cl", code), "--block", 64)["k"] == "refuted"

    def test_a_read_of_an_uninitialised_variable_is_not_optimised_away(self, tmp_path):
        code = """
kernel void scalar(global int *out, int c) { int x; if (c != 12345) x = 5; *out = x; }
kernel void field(global int *out, int c) { struct { int a[2]; } s; if (c != 12345) s.a[1] = 5; *out = s.a[1]; }
kernel void stale(global int *out, int c) {
  for (int i = 0; i < 2; i++) { int x; if (!i || c != 12345) x = 5; *out = x; }
}
"""
        right, wrong = written(tmp_path, "a.cl", code.replace("c != 12345", "1")), written(tmp_path, "b.cl", code)
        assert verdicts("compare", right, wrong) == dict.fromkeys(("scalar", "field", "stale"), "refuted")

    def test_what_hip_s_headers_define_is_not_checked(self, tmp_path):
        code = 'extern "C" __attribute__((device, weak)) void __assertfail() {}\n'
        code += "__attribute__((global)) void k(unsigned *x) { *x = *x * 2; }\n"
        files = written(tmp_path, "a.hip", code), written(tmp_path, "b.hip", code.replace("* 2", "<< 1"))
        assert verdicts("compare", *files, "--cflags=-nogpuinc") == {"k": "proved"}

    def test_a_kernel_of_a_header_is_not_said_to_be_passed_over(self, tmp_path):
        written(tmp_path, "k.h", "kernel void k(global int *x) { *x = 1; }\n")
        done = smtsem("compare", *[written(tmp_path, name, '#include "k.h"\n') for name in ("a.cl", "b.cl")])
        assert (done.status, done.err) == (0, "")

    def test_the_compiler_s_errors_are_shown(self, tmp_path):
        done = smtsem("verify", written(tmp_path, "bad.cl", "kernel void k() { undeclared = 1; }\n"))
        assert done.status == 2 and "bad.cl:1:19: error: use of undeclared identifier" in done.err


def test_a_folder_s_source_files_are_never_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    written(tmp_path, "a.cu", "#error compiled\n")
    written(tmp_path, "a.spec", "transform same(x: i32) { source { return x }\n target { return x } }\n")
    assert verdicts("check", tmp_path) == {"same": "proved"}
    assert "only check, compare and verify compile" in smtsem("opt", tmp_path / "a.cu", "--passes", "dce").err


def test_a_missing_compiler_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = smtsem("verify", written(tmp_path, "a.hip", ""))
    assert done.status == 2 and "no clang on PATH" in done.err and "install clang 22" in done.err
    assert "for sm_80" in smtsem("verify", tmp_path / "a.hip", "--chip", "sm_80").err


class TestWithCuda:
    pytestmark = CUDA

    def test_nvcc_compiles_what_clang_cannot(self, tmp_path):
        code = '#ifdef __clang__\n#error\n#endif\nextern "C" __global__ void k(int *out) {\n'
        code += "  __shared__ int t[32];\n  t[threadIdx.x] = 1;\n  out[threadIdx.x] = t[threadIdx.x ^ 1];\n}\n"
        shown = smtsem("verify", written(tmp_path, "k.cu", code), "--block", 32, "--timeout", 200)
        assert shown.status == 1 and "nvcc compiled" in shown.out and "line 6" in shown.out and "line 7" in shown.out

    def test_cub_has_its_meanings_and_no_others(self, tmp_path):
        right = (LIBRARIES / "cub.spec").read_text()
        wrong = runpy.run_path(str(LIBRARIES / "run.py"))["mistaken"](right)
        for text, verdict in ((right, "proved"), (wrong, "refuted")):
            only = ("--only", "sum_i64", "--only", "sum_f32", "--only", "scan_i32")
            found = verdicts("compare", written(tmp_path, "cub.spec", text), LIBRARIES / "cub.cu", *only)
            assert list(found.values()) == [verdict] * 3
