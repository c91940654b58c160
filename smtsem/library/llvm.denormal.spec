# Float arithmetic under a denormal mode other than `ieee`.

import "llvm.spec"

# The mode that `dynamic` stands for: 1 is `preserve_sign`, 2 is `positive_zero`, and the others are `ieee`.
shared dynamic_denormal_mode(is_f32: i1, is_input: i1) -> i2

op is_denormal<T>(x: T) -> i1 { return llvm.is.fpclass(x, 0x90) }

op flushed<T>(x: T, const mode: preserve_sign | positive_zero | dynamic, const is_input: i1) -> T {
  code: i2 = match (mode) {
    preserve_sign => 1
    positive_zero => 2
    dynamic => dynamic_denormal_mode(T == f32, is_input)
  }
  doubt !is_poison(x) && is_denormal(x), "a denormal number, which back ends flush in different ways"
  return code == 1 ? llvm.copysign(zero(T), x) : code == 2 ? zero(T) : x
}

# An operand of a comparison: a denormal counts as zero.
# Follows: LangRef, "denormal-fp-math".
op llvm.denormal.compared<T>(x: T, const mode: preserve_sign | positive_zero | dynamic) -> T {
  return is_denormal(x) ? flushed(x, mode, true) : x
}

# An operand of arithmetic. LangRef says that a denormal counts as zero (reading `always`), but LLVM folds `x * 1.0` to
# `x` in every mode (`optional`).
# Follows: LangRef, "denormal-fp-math".
op llvm.denormal.operand<T>(x: T, const mode: preserve_sign | positive_zero | dynamic) -> T {
  disputed denormal_operands_are_always_flushed: optional | always
  choose each flush: i1
  return is_denormal(x) ? (denormal_operands_are_always_flushed | flush ? flushed(x, mode, true) : x) : x
}

# A result of arithmetic: a denormal may become zero.
# Follows: LangRef, "denormal-fp-math".
op llvm.denormal.result<T>(x: T, const mode: preserve_sign | positive_zero | dynamic) -> T {
  choose each flush: i1
  return is_denormal(x) ? (flush ? flushed(x, mode, false) : x) : x
}
