target triple = "amdgcn-amd-amdhsa"

define ptr @src(ptr %p0, ptr %p1, ptr %p2, ptr %p3, ptr %p4, ptr %p5, ptr %p6, ptr %p7, ptr %p8, ptr %p9, ptr %p10, ptr %p11, ptr %p12, ptr %p13, ptr %p14, ptr %p15, ptr %p16, ptr %p17, ptr %p18, ptr %p19, ptr %p20, ptr %p21, ptr %p22, ptr %p23, ptr %p24, ptr %p25, ptr %p26, ptr %p27, ptr %p28, ptr %p29, ptr %p30, ptr %p31, ptr %p32, ptr %p33, ptr %p34, ptr %p35, ptr %p36, ptr %p37, ptr %p38, ptr %p39, ptr %p40, ptr %p41, ptr %p42, ptr %p43, ptr %p44, ptr %p45, ptr %p46, ptr %p47, ptr %p48, ptr %p49, ptr %p50, ptr %p51, ptr %p52, ptr %p53, ptr %p54, ptr %p55, ptr %p56, ptr %p57, ptr %p58, ptr %p59, ptr %p60, ptr %p61) {
  %same = icmp eq ptr %p0, %p61
  %r = select i1 %same, ptr %p0, ptr %p61
  ret ptr %r
}

define ptr @tgt(ptr %p0, ptr %p1, ptr %p2, ptr %p3, ptr %p4, ptr %p5, ptr %p6, ptr %p7, ptr %p8, ptr %p9, ptr %p10, ptr %p11, ptr %p12, ptr %p13, ptr %p14, ptr %p15, ptr %p16, ptr %p17, ptr %p18, ptr %p19, ptr %p20, ptr %p21, ptr %p22, ptr %p23, ptr %p24, ptr %p25, ptr %p26, ptr %p27, ptr %p28, ptr %p29, ptr %p30, ptr %p31, ptr %p32, ptr %p33, ptr %p34, ptr %p35, ptr %p36, ptr %p37, ptr %p38, ptr %p39, ptr %p40, ptr %p41, ptr %p42, ptr %p43, ptr %p44, ptr %p45, ptr %p46, ptr %p47, ptr %p48, ptr %p49, ptr %p50, ptr %p51, ptr %p52, ptr %p53, ptr %p54, ptr %p55, ptr %p56, ptr %p57, ptr %p58, ptr %p59, ptr %p60, ptr %p61) {
  ret ptr %p61
}
