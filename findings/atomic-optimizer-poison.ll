; smtsem opt atomic-optimizer-poison.ll --passes=amdgpu-atomic-optimizer
;
; The lane that acts first gets the old value, whatever it adds. The pass gives it old + %v * 0, which is poison if %v is.
target triple = "amdgcn-amd-amdhsa"

define i32 @add_uniform(ptr addrspace(1) inreg %p, i32 inreg %v) #0 {
  %old = atomicrmw add ptr addrspace(1) %p, i32 %v monotonic
  ret i32 %old
}

attributes #0 = { "target-cpu"="gfx1100" }
