; ModuleID = 'kiln'
source_filename = "kiln"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

; Function Attrs: convergent nounwind uwtable
define ptx_kernel void @s_s_cuda_variant0_kernel0(ptr %0, i64 %1, i64 %2, i64 %3, ptr %4) #0 {
entry:
  %5 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %6 = zext i32 %5 to i64
  %7 = shl nuw nsw i64 %6, 8
  %8 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %9 = zext i32 %8 to i64
  %10 = add nuw nsw i64 %7, %9
  %11 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %12 = zext i32 %11 to i64
  %13 = shl nuw nsw i64 %12, 8
  %14 = shl i64 %1, 2
  %15 = add i64 %2, 1
  %16 = mul i64 %14, %15
  %17 = shl i64 %1, 4
  %18 = mul i64 %17, %3
  %19 = add i64 %16, %18
  %20 = icmp slt i64 %10, %19
  br i1 %20, label %loop, label %return

loop:                                             ; preds = %loop, %entry
  %21 = phi i64 [ %10, %entry ], [ %25, %loop ]
  %22 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %.idx = shl i64 %21, 4
  %23 = getelementptr i8, ptr %4, i64 %.idx
  store <2 x i64> zeroinitializer, ptr %23, align 16
  %24 = add nsw i64 %21, %13
  %25 = call i64 asm "", "=l,0"(i64 %24) #3
  %26 = icmp slt i64 %25, %19
  br i1 %26, label %loop, label %return

return:                                           ; preds = %entry, %loop
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.nvvm.read.ptx.sreg.nctaid.x() #1

; Function Attrs: convergent nounwind uwtable
define ptx_kernel void @s_s_cuda_variant0_kernel1(ptr %0, i64 %1, i64 %2, i64 %3, ptr %4, i64 %5, ptr noalias readonly %6, ptr noalias readonly %7) #0 {
entry:
  %8 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %9 = zext i32 %8 to i64
  %10 = shl nuw nsw i64 %9, 8
  %11 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %12 = zext i32 %11 to i64
  %13 = add nuw nsw i64 %10, %12
  %14 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %15 = zext i32 %14 to i64
  %16 = shl nuw nsw i64 %15, 8
  %17 = icmp slt i64 %13, %1
  br i1 %17, label %loop, label %done

loop:                                             ; preds = %done2, %entry
  %.sroa.0.0 = phi i32 [ 0, %entry ], [ %.sroa.0.2, %done2 ]
  %18 = phi i64 [ %13, %entry ], [ %135, %done2 ]
  %19 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %20 = shl i64 %2, 1
  %21 = shl i64 %3, 3
  %22 = add i64 %20, %21
  %23 = add i64 %22, 2
  %24 = shl i64 %2, 3
  %25 = shl i64 %3, 5
  %26 = add i64 %24, %25
  %27 = add i64 %24, 8
  %28 = add i64 %27, %25
  %29 = mul i64 %18, %28
  %30 = icmp sgt i64 %23, 0
  br i1 %30, label %loop1, label %done2

loop1:                                            ; preds = %join17, %loop
  %.sroa.0.1 = phi i32 [ %.sroa.0.0, %loop ], [ %122, %join17 ]
  %31 = phi i64 [ 0, %loop ], [ %133, %join17 ]
  %32 = shl i64 %31, 2
  %33 = icmp sgt i64 %32, 0
  br i1 %33, label %then, label %join

then:                                             ; preds = %loop1
  %34 = getelementptr i64, ptr %4, i64 %29
  %35 = getelementptr i64, ptr %34, i64 %32
  %36 = getelementptr i8, ptr %35, i64 -8
  %37 = load i64, ptr %36, align 8
  br label %join

join:                                             ; preds = %loop1, %then
  %38 = phi i64 [ %37, %then ], [ 0, %loop1 ]
  %39 = shl i64 %31, 2
  %40 = sub i64 %26, %39
  %41 = add i64 %40, 7
  %42 = icmp ult i64 %41, 64
  %43 = shl nuw i64 1, %41
  %44 = select i1 %42, i64 %43, i64 0
  %45 = add i64 %38, %44
  %46 = icmp sle i64 %45, %5
  br i1 %33, label %then3, label %join5

then3:                                            ; preds = %join
  %47 = getelementptr i64, ptr %4, i64 %29
  %48 = getelementptr i64, ptr %47, i64 %32
  %49 = getelementptr i8, ptr %48, i64 -8
  %50 = load i64, ptr %49, align 8
  br label %join5

join5:                                            ; preds = %join, %then3
  %51 = phi i64 [ %50, %then3 ], [ 0, %join ]
  %52 = add i64 %51, %44
  %53 = add i64 %52, -1
  %54 = icmp ult i64 %53, %5
  %55 = xor i1 %54, true
  %56 = and i1 %46, %55
  %57 = and i1 %46, %54
  br i1 %57, label %then6, label %join8

then6:                                            ; preds = %join5
  %58 = getelementptr float, ptr %6, i64 %53
  %59 = load float, ptr %58, align 4
  br label %join8

join8:                                            ; preds = %join5, %then6
  %60 = phi float [ %59, %then6 ], [ 0.000000e+00, %join5 ]
  %61 = getelementptr float, ptr %7, i64 %18
  %62 = load float, ptr %61, align 4
  %63 = fcmp olt float %60, %62
  %64 = select i1 %46, i1 %63, i1 false
  %65 = select i1 %64, i64 %44, i64 0
  %66 = add i64 %38, %65
  %67 = add i64 %29, %32
  %68 = getelementptr i64, ptr %4, i64 %67
  store i64 %66, ptr %68, align 16
  %69 = add i64 %40, 6
  %70 = icmp ult i64 %69, 64
  %71 = shl nuw i64 1, %69
  %72 = select i1 %70, i64 %71, i64 0
  %73 = add i64 %66, %72
  %74 = icmp sle i64 %73, %5
  %75 = add i64 %73, -1
  %76 = icmp ult i64 %75, %5
  %77 = xor i1 %76, true
  %78 = and i1 %74, %77
  %79 = and i1 %74, %76
  br i1 %79, label %then9, label %join11

then9:                                            ; preds = %join8
  %80 = getelementptr float, ptr %6, i64 %75
  %81 = load float, ptr %80, align 4
  br label %join11

join11:                                           ; preds = %join8, %then9
  %82 = phi float [ %81, %then9 ], [ 0.000000e+00, %join8 ]
  %83 = fcmp olt float %82, %62
  %84 = select i1 %74, i1 %83, i1 false
  %85 = select i1 %84, i64 %72, i64 0
  %86 = add i64 %66, %85
  %87 = or disjoint i64 %67, 1
  %88 = getelementptr i64, ptr %4, i64 %87
  store i64 %86, ptr %88, align 8
  %89 = add i64 %40, 5
  %90 = icmp ult i64 %89, 64
  %91 = shl nuw i64 1, %89
  %92 = select i1 %90, i64 %91, i64 0
  %93 = add i64 %86, %92
  %94 = icmp sle i64 %93, %5
  %95 = add i64 %93, -1
  %96 = icmp ult i64 %95, %5
  %97 = xor i1 %96, true
  %98 = and i1 %94, %97
  %99 = or i1 %98, %78
  %100 = and i1 %94, %96
  br i1 %100, label %then12, label %join14

then12:                                           ; preds = %join11
  %101 = getelementptr float, ptr %6, i64 %95
  %102 = load float, ptr %101, align 4
  br label %join14

join14:                                           ; preds = %join11, %then12
  %103 = phi float [ %102, %then12 ], [ 0.000000e+00, %join11 ]
  %104 = fcmp olt float %103, %62
  %105 = select i1 %94, i1 %104, i1 false
  %106 = select i1 %105, i64 %92, i64 0
  %107 = add i64 %86, %106
  %108 = or disjoint i64 %67, 2
  %109 = getelementptr i64, ptr %4, i64 %108
  store i64 %107, ptr %109, align 16
  %110 = add i64 %40, 4
  %111 = icmp ult i64 %110, 64
  %112 = shl nuw i64 1, %110
  %113 = select i1 %111, i64 %112, i64 0
  %114 = add i64 %107, %113
  %115 = icmp sle i64 %114, %5
  %116 = add i64 %114, -1
  %117 = icmp ult i64 %116, %5
  %118 = xor i1 %117, true
  %119 = and i1 %115, %118
  %120 = or i1 %119, %99
  %121 = select i1 %120, i1 true, i1 %56
  %122 = select i1 %121, i32 4, i32 %.sroa.0.1
  %123 = and i1 %115, %117
  br i1 %123, label %then15, label %join17

then15:                                           ; preds = %join14
  %124 = getelementptr float, ptr %6, i64 %116
  %125 = load float, ptr %124, align 4
  br label %join17

join17:                                           ; preds = %join14, %then15
  %126 = phi float [ %125, %then15 ], [ 0.000000e+00, %join14 ]
  %127 = fcmp olt float %126, %62
  %128 = select i1 %115, i1 %127, i1 false
  %129 = select i1 %128, i64 %113, i64 0
  %130 = add i64 %107, %129
  %131 = or disjoint i64 %67, 3
  %132 = getelementptr i64, ptr %4, i64 %131
  store i64 %130, ptr %132, align 8
  %133 = add nuw nsw i64 %31, 1
  %.not = icmp eq i64 %133, %23
  br i1 %.not, label %done2, label %loop1

done2:                                            ; preds = %join17, %loop
  %.sroa.0.2 = phi i32 [ %122, %join17 ], [ %.sroa.0.0, %loop ]
  %134 = add nsw i64 %18, %16
  %135 = call i64 asm "", "=l,0"(i64 %134) #3
  %136 = icmp slt i64 %135, %1
  br i1 %136, label %loop, label %done

done:                                             ; preds = %done2, %entry
  %.sroa.0.3 = phi i32 [ %.sroa.0.2, %done2 ], [ 0, %entry ]
  %.not22 = icmp eq i32 %.sroa.0.3, 0
  br i1 %.not22, label %return, label %failed

failed:                                           ; preds = %done
  store i32 %.sroa.0.3, ptr %0, align 4
  br label %return

return:                                           ; preds = %failed, %done
  ret void
}

; Function Attrs: convergent nounwind uwtable
define ptx_kernel void @s_s_cuda_variant0_kernel2(ptr %0, i64 %1, i64 %2, ptr %3, ptr noalias readonly %4, i64 %5, i64 %6) #0 {
entry:
  %7 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %8 = zext i32 %7 to i64
  %9 = shl nuw nsw i64 %8, 3
  %10 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %11 = lshr i32 %10, 5
  %12 = zext nneg i32 %11 to i64
  %13 = add nuw nsw i64 %9, %12
  %14 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %15 = zext i32 %14 to i64
  %16 = shl nuw nsw i64 %15, 3
  %17 = icmp slt i64 %13, %1
  br i1 %17, label %loop, label %return

loop:                                             ; preds = %join3, %entry
  %18 = phi i64 [ %13, %entry ], [ %208, %join3 ]
  %19 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %20 = shl i64 %18, 7
  %21 = sub i64 %2, %20
  %22 = call i64 @llvm.smin.i64(i64 %21, i64 128)
  %23 = lshr i64 %22, 7
  %24 = and i64 %23, 33554431
  %.not = icmp eq i64 %24, 0
  br i1 %.not, label %join, label %then

then:                                             ; preds = %loop
  %25 = and i32 %19, 31
  %26 = zext nneg i32 %25 to i64
  %27 = shl i64 %5, 3
  %28 = shl i64 %6, 5
  %29 = shl i64 %18, 10
  %30 = shl i64 %5, 10
  %31 = mul i64 %18, %30
  %32 = shl i64 %6, 12
  %33 = mul i64 %18, %32
  %34 = shl nuw nsw i64 %26, 3
  %35 = mul i64 %27, %26
  %36 = mul i64 %28, %26
  %37 = getelementptr i64, ptr %4, i64 %27
  %38 = getelementptr i64, ptr %37, i64 %28
  %39 = getelementptr i64, ptr %38, i64 %29
  %40 = getelementptr i64, ptr %39, i64 %31
  %41 = getelementptr i64, ptr %40, i64 %33
  %42 = getelementptr i64, ptr %41, i64 %34
  %43 = getelementptr i64, ptr %42, i64 %35
  %44 = getelementptr i64, ptr %43, i64 %36
  %45 = getelementptr i8, ptr %44, i64 56
  %46 = load i64, ptr %45, align 8
  %47 = shl i64 %18, 7
  %48 = or disjoint i64 %47, %26
  %49 = getelementptr i64, ptr %3, i64 %48
  store i64 %46, ptr %49, align 8
  %.idx = mul i64 %5, 2112
  %50 = getelementptr i8, ptr %4, i64 %.idx
  %.idx16 = mul i64 %6, 8448
  %51 = getelementptr i8, ptr %50, i64 %.idx16
  %52 = getelementptr i64, ptr %51, i64 %29
  %53 = getelementptr i64, ptr %52, i64 %31
  %54 = getelementptr i64, ptr %53, i64 %33
  %55 = getelementptr i64, ptr %54, i64 %34
  %56 = getelementptr i64, ptr %55, i64 %35
  %57 = getelementptr i64, ptr %56, i64 %36
  %58 = getelementptr i8, ptr %57, i64 2104
  %59 = load i64, ptr %58, align 8
  %60 = or disjoint i64 %48, 32
  %61 = getelementptr i64, ptr %3, i64 %60
  store i64 %59, ptr %61, align 8
  %.idx17 = mul i64 %5, 4160
  %62 = getelementptr i8, ptr %4, i64 %.idx17
  %.idx18 = mul i64 %6, 16640
  %63 = getelementptr i8, ptr %62, i64 %.idx18
  %64 = getelementptr i64, ptr %63, i64 %29
  %65 = getelementptr i64, ptr %64, i64 %31
  %66 = getelementptr i64, ptr %65, i64 %33
  %67 = getelementptr i64, ptr %66, i64 %34
  %68 = getelementptr i64, ptr %67, i64 %35
  %69 = getelementptr i64, ptr %68, i64 %36
  %70 = getelementptr i8, ptr %69, i64 4152
  %71 = load i64, ptr %70, align 8
  %72 = or disjoint i64 %48, 64
  %73 = getelementptr i64, ptr %3, i64 %72
  store i64 %71, ptr %73, align 8
  %.idx19 = mul i64 %5, 6208
  %74 = getelementptr i8, ptr %4, i64 %.idx19
  %.idx20 = mul i64 %6, 24832
  %75 = getelementptr i8, ptr %74, i64 %.idx20
  %76 = getelementptr i64, ptr %75, i64 %29
  %77 = getelementptr i64, ptr %76, i64 %31
  %78 = getelementptr i64, ptr %77, i64 %33
  %79 = getelementptr i64, ptr %78, i64 %34
  %80 = getelementptr i64, ptr %79, i64 %35
  %81 = getelementptr i64, ptr %80, i64 %36
  %82 = getelementptr i8, ptr %81, i64 6200
  %83 = load i64, ptr %82, align 8
  %84 = or disjoint i64 %48, 96
  %85 = getelementptr i64, ptr %3, i64 %84
  store i64 %83, ptr %85, align 8
  br label %join

join:                                             ; preds = %loop, %then
  %86 = and i64 %22, 127
  %.not21 = icmp eq i64 %86, 0
  br i1 %.not21, label %join3, label %then1

then1:                                            ; preds = %join
  %87 = and i32 %19, 31
  %88 = zext nneg i32 %87 to i64
  %89 = icmp ugt i64 %86, %88
  br i1 %89, label %then4, label %join6

then4:                                            ; preds = %then1
  %90 = shl i64 %5, 3
  %91 = shl i64 %6, 5
  %92 = shl i64 %5, 10
  %93 = mul i64 %18, %92
  %94 = shl i64 %6, 12
  %95 = mul i64 %18, %94
  %96 = mul i64 %24, %92
  %97 = mul i64 %24, %94
  %98 = mul i64 %90, %88
  %99 = mul i64 %91, %88
  %100 = getelementptr i64, ptr %4, i64 %90
  %101 = getelementptr i64, ptr %100, i64 %91
  %.idx22 = shl i64 %18, 13
  %102 = getelementptr i8, ptr %101, i64 %.idx22
  %103 = getelementptr i64, ptr %102, i64 %93
  %104 = getelementptr i64, ptr %103, i64 %95
  %.idx23 = shl nuw nsw i64 %24, 13
  %105 = getelementptr i8, ptr %104, i64 %.idx23
  %106 = getelementptr i64, ptr %105, i64 %96
  %107 = getelementptr i64, ptr %106, i64 %97
  %.idx24 = shl nuw nsw i64 %88, 6
  %108 = getelementptr i8, ptr %107, i64 %.idx24
  %109 = getelementptr i64, ptr %108, i64 %98
  %110 = getelementptr i64, ptr %109, i64 %99
  %111 = getelementptr i8, ptr %110, i64 56
  %112 = load i64, ptr %111, align 8
  %113 = add i64 %18, %24
  %114 = shl i64 %113, 7
  %115 = or disjoint i64 %114, %88
  %116 = getelementptr i64, ptr %3, i64 %115
  store i64 %112, ptr %116, align 8
  br label %join6

join6:                                            ; preds = %then1, %then4
  %117 = add nsw i64 %86, -32
  %118 = icmp sgt i64 %117, %88
  br i1 %118, label %then7, label %join9

then7:                                            ; preds = %join6
  %119 = shl i64 %5, 10
  %120 = mul i64 %18, %119
  %121 = shl i64 %6, 12
  %122 = mul i64 %18, %121
  %123 = mul i64 %24, %119
  %124 = mul i64 %24, %121
  %125 = shl i64 %5, 3
  %126 = mul i64 %125, %88
  %127 = shl i64 %6, 5
  %128 = mul i64 %127, %88
  %.idx25 = mul i64 %5, 2112
  %129 = getelementptr i8, ptr %4, i64 %.idx25
  %.idx26 = mul i64 %6, 8448
  %130 = getelementptr i8, ptr %129, i64 %.idx26
  %.idx27 = shl i64 %18, 13
  %131 = getelementptr i8, ptr %130, i64 %.idx27
  %132 = getelementptr i64, ptr %131, i64 %120
  %133 = getelementptr i64, ptr %132, i64 %122
  %.idx28 = shl nuw nsw i64 %24, 13
  %134 = getelementptr i8, ptr %133, i64 %.idx28
  %135 = getelementptr i64, ptr %134, i64 %123
  %136 = getelementptr i64, ptr %135, i64 %124
  %.idx29 = shl nuw nsw i64 %88, 6
  %137 = getelementptr i8, ptr %136, i64 %.idx29
  %138 = getelementptr i64, ptr %137, i64 %126
  %139 = getelementptr i64, ptr %138, i64 %128
  %140 = getelementptr i8, ptr %139, i64 2104
  %141 = load i64, ptr %140, align 8
  %142 = add i64 %18, %24
  %143 = shl i64 %142, 7
  %144 = or disjoint i64 %143, %88
  %145 = or disjoint i64 %144, 32
  %146 = getelementptr i64, ptr %3, i64 %145
  store i64 %141, ptr %146, align 8
  br label %join9

join9:                                            ; preds = %join6, %then7
  %147 = add nsw i64 %86, -64
  %148 = icmp sgt i64 %147, %88
  br i1 %148, label %then10, label %join12

then10:                                           ; preds = %join9
  %149 = shl i64 %5, 10
  %150 = mul i64 %18, %149
  %151 = shl i64 %6, 12
  %152 = mul i64 %18, %151
  %153 = mul i64 %24, %149
  %154 = mul i64 %24, %151
  %155 = shl i64 %5, 3
  %156 = mul i64 %155, %88
  %157 = shl i64 %6, 5
  %158 = mul i64 %157, %88
  %.idx30 = mul i64 %5, 4160
  %159 = getelementptr i8, ptr %4, i64 %.idx30
  %.idx31 = mul i64 %6, 16640
  %160 = getelementptr i8, ptr %159, i64 %.idx31
  %.idx32 = shl i64 %18, 13
  %161 = getelementptr i8, ptr %160, i64 %.idx32
  %162 = getelementptr i64, ptr %161, i64 %150
  %163 = getelementptr i64, ptr %162, i64 %152
  %.idx33 = shl nuw nsw i64 %24, 13
  %164 = getelementptr i8, ptr %163, i64 %.idx33
  %165 = getelementptr i64, ptr %164, i64 %153
  %166 = getelementptr i64, ptr %165, i64 %154
  %.idx34 = shl nuw nsw i64 %88, 6
  %167 = getelementptr i8, ptr %166, i64 %.idx34
  %168 = getelementptr i64, ptr %167, i64 %156
  %169 = getelementptr i64, ptr %168, i64 %158
  %170 = getelementptr i8, ptr %169, i64 4152
  %171 = load i64, ptr %170, align 8
  %172 = add i64 %18, %24
  %173 = shl i64 %172, 7
  %174 = or disjoint i64 %173, %88
  %175 = or disjoint i64 %174, 64
  %176 = getelementptr i64, ptr %3, i64 %175
  store i64 %171, ptr %176, align 8
  br label %join12

join12:                                           ; preds = %join9, %then10
  %177 = add nsw i64 %86, -96
  %178 = icmp sgt i64 %177, %88
  br i1 %178, label %then13, label %join3

then13:                                           ; preds = %join12
  %179 = shl i64 %5, 10
  %180 = mul i64 %18, %179
  %181 = shl i64 %6, 12
  %182 = mul i64 %18, %181
  %183 = mul i64 %24, %179
  %184 = mul i64 %24, %181
  %185 = shl i64 %5, 3
  %186 = mul i64 %185, %88
  %187 = shl i64 %6, 5
  %188 = mul i64 %187, %88
  %.idx35 = mul i64 %5, 6208
  %189 = getelementptr i8, ptr %4, i64 %.idx35
  %.idx36 = mul i64 %6, 24832
  %190 = getelementptr i8, ptr %189, i64 %.idx36
  %.idx37 = shl i64 %18, 13
  %191 = getelementptr i8, ptr %190, i64 %.idx37
  %192 = getelementptr i64, ptr %191, i64 %180
  %193 = getelementptr i64, ptr %192, i64 %182
  %.idx38 = shl nuw nsw i64 %24, 13
  %194 = getelementptr i8, ptr %193, i64 %.idx38
  %195 = getelementptr i64, ptr %194, i64 %183
  %196 = getelementptr i64, ptr %195, i64 %184
  %.idx39 = shl nuw nsw i64 %88, 6
  %197 = getelementptr i8, ptr %196, i64 %.idx39
  %198 = getelementptr i64, ptr %197, i64 %186
  %199 = getelementptr i64, ptr %198, i64 %188
  %200 = getelementptr i8, ptr %199, i64 6200
  %201 = load i64, ptr %200, align 8
  %202 = add i64 %18, %24
  %203 = shl i64 %202, 7
  %204 = or disjoint i64 %203, %88
  %205 = or disjoint i64 %204, 96
  %206 = getelementptr i64, ptr %3, i64 %205
  store i64 %201, ptr %206, align 8
  br label %join3

join3:                                            ; preds = %join, %then13, %join12
  %207 = add nsw i64 %18, %16
  %208 = call i64 asm "", "=l,0"(i64 %207) #3
  %209 = icmp slt i64 %208, %1
  br i1 %209, label %loop, label %return

return:                                           ; preds = %entry, %join3
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.smin.i64(i64, i64) #1

attributes #0 = { convergent nounwind uwtable "no-builtins" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nounwind }
attributes #3 = { nounwind memory(none) }
