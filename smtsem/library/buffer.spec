# AMDGPU: which bytes a raw buffer access reaches. An i64 names each resource, and shared unknowns give its fields.
#
# A buffer is plain if it is an array of `records` bytes, with no stride, swizzle or lane offset. Chips differ on the
# others, on misaligned accesses, and on those near the end. For these the address and the range check are unknown
# functions, which can prove but not refute.

import "amdgcn.chips.spec"

shared buffer_name(base: i64, stride: i16, records: i64, flags: i32) -> i64
shared buffer_base(resource: i64) -> i64
shared buffer_records(resource: i64) -> i32
shared buffer_is_unusual(resource: i64) -> i1
shared buffer_address(resource: i64, in_lane: i32, offset: i64, scalar_offset: i32, size: i32) -> i64
shared buffer_is_in_range(resource: i64, in_lane: i32, offset: i64, scalar_offset: i32, size: i32) -> i1

# The last word of a resource, as compilers set it for an array of bytes.
op has_plain_flags(flags: i32) -> i1 {
  if (chip.gfx in 8..9) { return flags == 0x20000 | flags == 0x27000 }
  if (chip.gfx in 10..12 && !GFX1250) { return flags == 0x31014000 | flags == 0x31027000 }
  return false
}

# The name of the resource with these fields.
# Follows: AMDGPUUsage, "Buffer Resource"; CDNA3 ISA, "Buffer Resource Descriptor".
op buffer.resource(base: i64, stride: i16, records: i64, flags: i32) -> i64 {
  resource = buffer_name(base, stride, records, flags)
  is_plain = stride == 0 & has_plain_flags(flags) & lshr(records, 32) == 0
  has_fields = buffer_base(resource) == base & buffer_records(resource) == trunc(records, i32)
  require is_poison(resource) || has_fields & buffer_is_unusual(resource) != is_plain
  return resource
}

# Whether the `size` bytes that lie `at` bytes into an access are in range, and their address.
# Follows: CDNA3 and RDNA3 ISA, "Buffer Addressing" and "Range Checking".
op buffer.locate(resource: i64, offset: i32, scalar_offset: i32, const at: i32, const size: i32) -> (i1, i64) {
  check_chip()
  own = zext(offset, i64) + zext(at, i64)
  start = own + zext(scalar_offset, i64)
  address = buffer_base(resource) + start
  records = zext(buffer_records(resource), i64)
  is_plain = !buffer_is_unusual(resource) & ((address | start) & zext(size - 1, i64)) == 0
  is_inside = is_plain & ule(start + zext(size, i64), records)
  is_outside = is_plain & uge(own, records) & ule(zext(scalar_offset, i64), records) & lshr(start, 32) == 0
  doubt !is_poison(is_plain) && !(is_inside | is_outside), "a buffer access whose address or range depends on the chip"
  in_range = is_inside | !is_outside & buffer_is_in_range(resource, lane, own, scalar_offset, size)
  return in_range, is_inside ? address : buffer_address(resource, lane, own, scalar_offset, size)
}
