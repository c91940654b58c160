; smtsem opt atomic-optimizer-volatile.ll --passes=amdgpu-atomic-optimizer
;
; One lane makes one volatile update in place of one in each lane. LangRef, "Volatile Memory Accesses", does not let an
; optimizer change the number of volatile operations.
target triple = "amdgcn-amd-amdhsa"

define void @add_volatile(ptr addrspace(1) inreg %p) #0 {
  %old = atomicrmw volatile add ptr addrspace(1) %p, i32 1 monotonic
  ret void
}

attributes #0 = { "target-cpu"="gfx1100" }
