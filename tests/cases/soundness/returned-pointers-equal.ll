target triple = "amdgcn-amd-amdhsa"

declare ptr @get()

define ptr @src() {
  %p = call ptr @get()
  %q = call ptr @get()
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  ret ptr %q
else:
  ret ptr null
}

define ptr @tgt() {
  %p = call ptr @get()
  %q = call ptr @get()
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  ret ptr %p
else:
  ret ptr null
}
