# AMDGPU: integer operations within one lane that LLVM's passes make or fold.

# The product of the operands' low 24 bits, taken as unsigned.
# Follows: CDNA3 ISA, V_MUL_U32_U24; AMDGPUCodeGenPrepare.cpp, which also asks for an i64.
op amdgcn.mul.u24<R>(a: i32, b: i32) -> R {
  return resize(a & 0xffffff, R) * resize(b & 0xffffff, R)
}

# The product of the operands' low 24 bits, taken as signed.
# Follows: CDNA3 ISA, V_MUL_I32_I24; AMDGPUCodeGenPrepare.cpp, which also asks for an i64.
op amdgcn.mul.i24<R>(a: i32, b: i32) -> R {
  if (width(R) <= 24) { unsupported "amdgcn.mul.i24 with a result of type {R}" }
  return sext(trunc(a, i24), R) * sext(trunc(b, i24), R)
}

# Bits 32 to 63 of `amdgcn.mul.u24`.
# Follows: CDNA3 ISA, V_MUL_HI_U32_U24.
op amdgcn.mulhi.u24(a: i32, b: i32) -> i32 { return trunc(lshr(amdgcn.mul.u24<i64>(a, b), 32), i32) }

# Bits 32 to 63 of `amdgcn.mul.i24`.
# Follows: CDNA3 ISA, V_MUL_HI_I32_I24.
op amdgcn.mulhi.i24(a: i32, b: i32) -> i32 { return trunc(lshr(amdgcn.mul.i24<i64>(a, b), 32), i32) }

# A bit field's offset or size, which wraps at the width of the value. S_BFE_U64 has a seventh bit for the size, which
# InstCombine drops.
op field_bound<T>(bound: i32, like: T) -> T {
  if (!(T in (i32, i64))) { unsupported "a bit field of {T}" }
  return resize(bound & (width(T) - 1), T)
}

# The `size` bits of x from `offset` on, extended with zeros. Both wrap at the width.
# Follows: CDNA3 ISA, V_BFE_U32; AMDGPUInstCombineIntrinsic.cpp.
op amdgcn.ubfe<T>(x: T, offset: i32, size: i32) -> T {
  return lshr(x, field_bound(offset, x)) & ~shl(~zero(T), field_bound(size, x))
}

# The `size` bits of x from `offset` on, extended with their sign, or 0 if there are none. Both wrap at the width.
# Follows: CDNA3 ISA, V_BFE_I32; AMDGPUInstCombineIntrinsic.cpp.
op amdgcn.sbfe<T>(x: T, offset: i32, size: i32) -> T {
  spare = -field_bound(size, x) & resize(width(T) - 1, T)
  field = ashr(shl(ashr(x, field_bound(offset, x)), spare), spare)
  return field & (spare == zero(T) ? zero(T) : ~zero(T))
}

# Byte k of the result is chosen by byte k of `selectors`: 0 to 7 number the bytes of high:low, 8 to 11 spread the sign
# of each of its 16-bit quarters, 12 gives 0, and the others give 0xff. An operand that no byte reads may be poison.
# Follows: CDNA3 ISA, V_PERM_B32; ConstantFolding.cpp.
op amdgcn.perm(high: i32, low: i32, selectors: i32) -> i32 {
  result: i32 = 0
  for k in 0..<4 {
    s = lshr(selectors, 8 * k) & 0xff
    sign: i8 = sext(trunc(lshr(bit(s, 1) ? high : low, 16 * (s & 1) + 15), i1), i8)
    byte: i8 = ult(s, 8) ? trunc(lshr(bit(s, 2) ? high : low, 8 * (s & 3)), i8) : ult(s, 12) ? sign : s == 12 ? 0 : -1
    result = result | shl(zext(byte, i32), 8 * k)
  }
  return result
}
