target triple = "amdgcn-amd-amdhsa"

declare ptr @get()

define i32 @src() {
  %p = call ptr @get()
  %q = call ptr @get()
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  %v = load i32, ptr %q
  ret i32 %v
else:
  ret i32 0
}

define i32 @tgt() {
  %p = call ptr @get()
  %q = call ptr @get()
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  %v = load i32, ptr %p
  ret i32 %v
else:
  ret i32 0
}
