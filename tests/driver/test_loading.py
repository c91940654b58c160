import codecs

import pytest

from smtsem.errors import InputError, Source
from smtsem.frontends import loading, registry

TEXT = "# na\u00efve \u6ce2\ntransform t(x: i32) {\n\tsource { return x }\n}\n"


def loaded(tmp_path, data, name="file.spec"):
    (tmp_path / name).write_bytes(data)
    return loading.load(str(tmp_path / name))


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.encode("utf-16-le"),
        TEXT.encode("utf-16-be"),
        TEXT.encode("utf-32"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.rstrip().encode(),
    ],
    ids=range(10),
)
def test_every_way_to_save_a_file_gives_the_same_text(tmp_path, data):
    assert loaded(tmp_path, data, "gr\u00f6\u00dfe.spec").text == TEXT


def test_a_code_page_keeps_different_names_different(tmp_path):
    assert loaded(tmp_path, b'%"\xe9" %"\xe8"\n').text == '%"\u00e9" %"\u00e8"\n'


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x7fELF\x02\x01\x01" + bytes(9), "not a text file"),
        (b"ML\xefR\x0d", "MLIR bytecode"),
        (b"one\ntw\0o\n", ":2:3: a NUL character"),
        (b"one\ntw\0oo\n", ":2:3: a NUL character"),
        (TEXT.encode("utf-16")[:-1], "not a text file"),
    ],
)
def test_what_is_not_text_is_refused_by_name(tmp_path, data, cause):
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, data)


def test_an_endless_file_is_refused():
    with pytest.raises(InputError, match="larger than the limit of 64 MiB"):
        loading.load("/dev/zero")


def test_a_misspelt_file_gets_a_suggestion(tmp_path):
    (tmp_path / "hoist.spec").touch()
    with pytest.raises(InputError, match="no such file") as raised:
        loading.load(str(tmp_path / "hoits.spec"))
    assert raised.value.hint == f"did you mean '{tmp_path / 'hoist.spec'}'?"


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("A.LL", "", "llvm"),
        ("a.Mlir", "", "mlir"),
        ("a.SPEC", "", "spec"),
        ("a", "; transform t(\ndefine i32 @src() {", "llvm"),
        ("a.txt", 'target triple = "amdgcn"', "llvm"),
        ("a", "// define i32 @f\n#loc = loc(unknown)\nmodule {", "mlir"),
        ("a", '"builtin.module"() ({', "mlir"),
        ("a", "  func.func @src() {", "mlir"),
        ("a", "# module of rewrites\ntransform t(x: i32) {\n  target { }", "spec"),
        ("a", "op gpu.thing<T>(x: T)", "spec"),
    ],
)
def test_the_language_comes_from_the_extension_or_the_content(name, text, language):
    assert registry.language(Source(name, text)) == language


@pytest.mark.parametrize(("text", "cause"), [(" \n", "is empty"), ("int main() {}", "cannot tell")])
def test_an_unknown_language_is_an_error(text, cause):
    with pytest.raises(InputError, match=cause):
        registry.language(Source("a", text))


def test_a_folder_gives_its_files_in_order(tmp_path):
    for name in ("b.ll", "a.SPEC", "notes.txt", ".hidden.ll", "sub/c.mlir", ".git/d.ll"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert loading.files_in(str(tmp_path)) == [str(tmp_path / name) for name in ("a.SPEC", "b.ll", "sub/c.mlir")]
