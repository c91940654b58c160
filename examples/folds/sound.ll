; Folds of lane operations that LLVM 22.1 makes and that hold.
;   smtsem opt sound.ll --passes 'amdgpu-uniform-intrinsic-combine,instcombine' --variant amdgcn.ds.bpermute=poison
; The folds of ds.bpermute hold under LLVM's reading of an inactive lane, which the option selects, but not the ISA's.
target triple = "amdgcn-amd-amdhsa"

; amdgpu-uniform-intrinsic-combine

define i32 @readlane_of_uniform(i32 inreg %a, i32 inreg %b, i32 inreg %lane) #0 {
  %u = add i32 %a, %b
  %r = call i32 @llvm.amdgcn.readlane.i32(i32 %u, i32 %lane)
  ret i32 %r
}

define i32 @permlane64_of_uniform(i32 inreg %a, i32 inreg %b) #2 {
  %u = xor i32 %a, %b
  %r = call i32 @llvm.amdgcn.permlane64.i32(i32 %u)
  ret i32 %r
}

define i1 @any_of_uniform(i32 inreg %a) #0 {
  %u = icmp slt i32 %a, 5
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %u)
  %r = icmp ne i64 %votes, 0
  ret i1 %r
}

define i1 @none_of_uniform(i32 inreg %a) #0 {
  %u = icmp slt i32 %a, 5
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %u)
  %r = icmp eq i64 %votes, 0
  ret i1 %r
}

; instcombine

define i32 @readfirstlane_of_argument(i32 inreg %t) #0 {
  %r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %t)
  ret i32 %r
}

define i32 @readfirstlane_twice(i32 %x) #0 {
  %t = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  %r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %t)
  ret i32 %r
}

define i32 @readfirstlane_of_poison() #0 {
  %r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 poison)
  ret i32 %r
}

define i32 @readfirstlane_of_undef() #0 {
  %r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 undef)
  ret i32 %r
}

define i32 @readlane_of_readfirstlane(i32 %x, i32 inreg %lane) #0 {
  %t = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  %r = call i32 @llvm.amdgcn.readlane.i32(i32 %t, i32 %lane)
  ret i32 %r
}

define i32 @permlane64_of_constant() #2 {
  %r = call i32 @llvm.amdgcn.permlane64.i32(i32 9)
  ret i32 %r
}

define i32 @bpermute_of_uniform(i32 %address, i32 inreg %t) #0 {
  %r = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %t)
  ret i32 %r
}

define i32 @bpermute_at_uniform_address(i32 inreg %address, i32 %x) #0 {
  %r = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %x)
  ret i32 %r
}

define i32 @readlane_index_bits(i32 %x, i32 inreg %lane) #0 {
  %low = and i32 %lane, 63
  %r = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 %low)
  ret i32 %r
}

define i32 @writelane_index_bits(i32 inreg %t, i32 %old) #1 {
  %r = call i32 @llvm.amdgcn.writelane.i32(i32 %t, i32 37, i32 %old)
  ret i32 %r
}

define float @readfirstlane_of_fneg(float %x) #0 {
  %y = fneg float %x
  %r = call float @llvm.amdgcn.readfirstlane.f32(float %y)
  ret float %r
}

define i64 @readlane_of_cast(i32 %x, i32 inreg %lane) #0 {
  %y = sext i32 %x to i64
  %r = call i64 @llvm.amdgcn.readlane.i64(i64 %y, i32 %lane)
  ret i64 %r
}

define i32 @readfirstlane_of_product(i32 %x, i32 inreg %t) #0 {
  %y = mul nsw i32 %x, %t
  %r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %y)
  ret i32 %r
}

define i32 @permlane64_of_bitcast(float %x) #2 {
  %y = bitcast float %x to i32
  %r = call i32 @llvm.amdgcn.permlane64.i32(i32 %y)
  ret i32 %r
}

define i32 @element_of_readfirstlane(<2 x i32> %v) #0 {
  %w = call <2 x i32> @llvm.amdgcn.readfirstlane.v2i32(<2 x i32> %v)
  %r = extractelement <2 x i32> %w, i32 1
  ret i32 %r
}

define i32 @freeze_of_readfirstlane(i32 %x) #0 {
  %y = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  %r = freeze i32 %y
  ret i32 %r
}

define i64 @freeze_of_ballot(i1 %c) #0 {
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %c)
  %r = freeze i64 %votes
  ret i64 %r
}

define i1 @freeze_of_inverse_ballot(i64 inreg %mask) #0 {
  %c = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 %mask)
  %r = freeze i1 %c
  ret i1 %r
}

define i64 @ballot_of_false() #0 {
  %r = call i64 @llvm.amdgcn.ballot.i64(i1 false)
  ret i64 %r
}

define i64 @ballot_of_poison() #0 {
  %r = call i64 @llvm.amdgcn.ballot.i64(i1 poison)
  ret i64 %r
}

define i64 @wide_ballot_in_wave32(i1 %c) #1 {
  %r = call i64 @llvm.amdgcn.ballot.i64(i1 %c)
  ret i64 %r
}

define i64 @icmp_never() #0 {
  %r = call i64 @llvm.amdgcn.icmp.i64.i32(i32 1, i32 2, i32 32)
  ret i64 %r
}

define i64 @icmp_always() #0 {
  %r = call i64 @llvm.amdgcn.icmp.i64.i32(i32 1, i32 2, i32 33)
  ret i64 %r
}

define i64 @fcmp_always() #0 {
  %r = call i64 @llvm.amdgcn.fcmp.i64.f32(float 1.0, float 2.0, i32 4)
  ret i64 %r
}

define i64 @icmp_constant_first(i32 %x) #0 {
  %r = call i64 @llvm.amdgcn.icmp.i64.i32(i32 3, i32 %x, i32 40)
  ret i64 %r
}

define i64 @fcmp_constant_first(float %x) #0 {
  %r = call i64 @llvm.amdgcn.fcmp.i64.f32(float 3.0, float %x, i32 4)
  ret i64 %r
}

define i64 @icmp_of_comparison(i32 %x, i32 %y) #0 {
  %c = icmp ult i32 %x, %y
  %wide = zext i1 %c to i32
  %r = call i64 @llvm.amdgcn.icmp.i64.i32(i32 %wide, i32 0, i32 33)
  ret i64 %r
}

define i64 @icmp_of_negated_comparison(float %x, float %y) #0 {
  %c = fcmp olt float %x, %y
  %wide = sext i1 %c to i32
  %r = call i64 @llvm.amdgcn.icmp.i64.i32(i32 %wide, i32 0, i32 32)
  ret i64 %r
}

define i32 @mbcnt_hi_in_wave32(i32 %mask, i32 %sum) #1 {
  %r = call i32 @llvm.amdgcn.mbcnt.hi(i32 %mask, i32 %sum)
  ret i32 %r
}

define i32 @wave_size() #0 {
  %r = call i32 @llvm.amdgcn.wavefrontsize()
  ret i32 %r
}

define i32 @dpp_ignores_old(i32 %old, i32 %x) #0 {
  %r = call i32 @llvm.amdgcn.update.dpp.i32(i32 %old, i32 %x, i32 273, i32 15, i32 15, i1 true)
  ret i32 %r
}

define i32 @permlane16_ignores_old(i32 %old, i32 %x, i32 inreg %low, i32 inreg %high) #1 {
  %r = call i32 @llvm.amdgcn.permlane16.i32(i32 %old, i32 %x, i32 %low, i32 %high, i1 false, i1 true)
  ret i32 %r
}

define i32 @permlanex16_ignores_old(i32 %old, i32 %x, i32 inreg %low, i32 inreg %high) #1 {
  %r = call i32 @llvm.amdgcn.permlanex16.i32(i32 %old, i32 %x, i32 %low, i32 %high, i1 true, i1 false)
  ret i32 %r
}

define i32 @reduce_umax_of_constant() #0 {
  %r = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 7, i32 0)
  ret i32 %r
}

define i32 @reduce_min_of_constant() #0 {
  %r = call i32 @llvm.amdgcn.wave.reduce.min.i32(i32 7, i32 0)
  ret i32 %r
}

define i32 @reduce_and_of_constant() #0 {
  %r = call i32 @llvm.amdgcn.wave.reduce.and.i32(i32 7, i32 0)
  ret i32 %r
}

attributes #0 = { convergent "target-cpu"="gfx942" }
attributes #1 = { convergent "target-cpu"="gfx1100" "target-features"="+wavefrontsize32" }
attributes #2 = { convergent "target-cpu"="gfx1100" "target-features"="+wavefrontsize64" }
