target triple = "amdgcn-amd-amdhsa"

declare i1 @grow(ptr)

define ptr @src(ptr %a) {
entry:
  %first = load ptr, ptr %a
  br label %loop
loop:
  %now = load ptr, ptr %a
  %more = call i1 @grow(ptr %a)
  br i1 %more, label %loop, label %exit
exit:
  %same = icmp eq ptr %first, %now
  br i1 %same, label %then, label %else
then:
  ret ptr %now
else:
  ret ptr null
}

define ptr @tgt(ptr %a) {
entry:
  %first = load ptr, ptr %a
  br label %loop
loop:
  %now = load ptr, ptr %a
  %more = call i1 @grow(ptr %a)
  br i1 %more, label %loop, label %exit
exit:
  %same = icmp eq ptr %first, %now
  br i1 %same, label %then, label %else
then:
  ret ptr %first
else:
  ret ptr null
}
