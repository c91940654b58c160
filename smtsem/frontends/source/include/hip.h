// The functions of ROCm's device library that HIP's built-in variables and votes call. smtsem links no device library.
#define SMTSEM_DEVICE extern "C" __attribute__((device, always_inline)) inline
#define SMTSEM_AXES(builtin, otherwise) \
  (axis == 0 ? builtin##_x() : axis == 1 ? builtin##_y() : axis == 2 ? builtin##_z() : otherwise)

SMTSEM_DEVICE __SIZE_TYPE__ __ockl_get_local_id(unsigned axis) { return SMTSEM_AXES(__builtin_amdgcn_workitem_id, 0); }
SMTSEM_DEVICE __SIZE_TYPE__ __ockl_get_group_id(unsigned axis) { return SMTSEM_AXES(__builtin_amdgcn_workgroup_id, 0); }
SMTSEM_DEVICE __SIZE_TYPE__ __ockl_get_local_size(unsigned axis) { return SMTSEM_AXES(__builtin_amdgcn_workgroup_size, 1); }
SMTSEM_DEVICE __SIZE_TYPE__ __ockl_get_num_groups(unsigned axis) {
  // The implicit arguments start with the number of workgroups along each axis (AMDGPUUsage, "Code Object V5 Metadata").
  return axis < 3 ? ((const __attribute__((address_space(4))) unsigned *)__builtin_amdgcn_implicitarg_ptr())[axis] : 1;
}
SMTSEM_DEVICE bool __ockl_wfany_i32(int p) { return __builtin_amdgcn_ballot_w64(p) != 0; }
SMTSEM_DEVICE bool __ockl_wfall_i32(int p) { return __builtin_amdgcn_ballot_w64(!p) == 0; }

// Before ROCm 6, __syncthreads and __threadfence call this. Its parameters are enumerations that HIP declares later.
#define SMTSEM_FENCE(scope)                                                   \
  (order == __ATOMIC_ACQUIRE   ? __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope) \
   : order == __ATOMIC_RELEASE ? __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope) \
   : order == __ATOMIC_ACQ_REL ? __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, scope) \
                               : __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, scope))
SMTSEM_DEVICE __attribute__((used)) void smtsem_fence(unsigned, int, int) __asm__("__atomic_work_item_fence");
SMTSEM_DEVICE void smtsem_fence(unsigned, int order, int scope) {
  if (order == __ATOMIC_RELAXED || scope == __OPENCL_MEMORY_SCOPE_WORK_ITEM) return;
  if (scope == __OPENCL_MEMORY_SCOPE_SUB_GROUP) return SMTSEM_FENCE("wavefront");
  if (scope == __OPENCL_MEMORY_SCOPE_WORK_GROUP) return SMTSEM_FENCE("workgroup");
  return scope == __OPENCL_MEMORY_SCOPE_DEVICE ? SMTSEM_FENCE("agent") : SMTSEM_FENCE("");
}

#undef SMTSEM_FENCE
#undef SMTSEM_AXES
#undef SMTSEM_DEVICE
