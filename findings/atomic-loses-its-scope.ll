; smtsem opt atomic-loses-its-scope.ll --tool llc-22 --passes=-O2
;
; An atomicrmw without a syncscope is atomic for the whole system. llc selects `atom.global.add`, and an `atom` that
; names no scope is atomic for one GPU alone, so an update by the host or by another GPU can be lost.
target triple = "nvptx64-nvidia-cuda"

define i32 @count(ptr addrspace(1) noundef %counter) "target-cpu"="sm_80" {
  %old = atomicrmw add ptr addrspace(1) %counter, i32 1 monotonic
  ret i32 %old
}
