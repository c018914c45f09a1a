; ModuleID = 'kiln'
source_filename = "kiln"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

; Function Attrs: convergent nounwind uwtable
define ptx_kernel void @s_s_cuda_variant0_kernel0(ptr %0, i64 %1, i64 %2, i64 %3, ptr %4) #0 {
entry:
  br label %start

start:                                            ; preds = %entry
  %5 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %6 = zext i32 %5 to i64
  %7 = mul i64 %6, 256
  %8 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %9 = zext i32 %8 to i64
  %10 = ashr i64 %9, 0
  %11 = add i64 %7, %10
  %12 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %13 = zext i32 %12 to i64
  %14 = mul i64 %13, 256
  %15 = mul i64 %1, 4
  %16 = mul i64 %2, %15
  %17 = add i64 %15, %16
  %18 = mul i64 %1, 16
  %19 = mul i64 %3, %18
  %20 = add i64 %17, %19
  %21 = icmp slt i64 %11, %20
  br i1 %21, label %loop, label %done

loop:                                             ; preds = %loop, %start
  %22 = phi i64 [ %11, %start ], [ %28, %loop ]
  %23 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %24 = zext i32 %23 to i64
  %25 = mul i64 %22, 2
  %26 = getelementptr i64, ptr %4, i64 %25
  store <2 x i64> zeroinitializer, ptr %26, align 16
  %27 = add nsw i64 %22, %14
  %28 = call i64 asm "", "=l,0"(i64 %27) #3
  %29 = icmp slt i64 %28, %20
  br i1 %29, label %loop, label %done

done:                                             ; preds = %loop, %start
  br i1 false, label %failed, label %return

failed:                                           ; preds = %done
  store i32 0, ptr %0, align 4
  br label %return

return:                                           ; preds = %failed, %done
  ret void

unreachable:                                      ; No predecessors!
  unreachable
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.nvvm.read.ptx.sreg.nctaid.x() #1

; Function Attrs: convergent nounwind uwtable
define ptx_kernel void @s_s_cuda_variant0_kernel1(ptr %0, i64 %1, i64 %2, i64 %3, ptr %4, i64 %5, ptr noalias readonly %6, ptr noalias readonly %7) #0 {
entry:
  %8 = alloca [4 x i8], align 8
  br label %start

start:                                            ; preds = %entry
  %9 = getelementptr i32, ptr %8, i64 0
  store i32 0, ptr %9, align 4
  %10 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %11 = zext i32 %10 to i64
  %12 = mul i64 %11, 256
  %13 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %14 = zext i32 %13 to i64
  %15 = ashr i64 %14, 0
  %16 = add i64 %12, %15
  %17 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %18 = zext i32 %17 to i64
  %19 = mul i64 %18, 256
  %20 = icmp slt i64 %16, %1
  br i1 %20, label %loop, label %done

loop:                                             ; preds = %done2, %start
  %21 = phi i64 [ %16, %start ], [ %181, %done2 ]
  %22 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %23 = zext i32 %22 to i64
  %24 = mul i64 %2, 2
  %25 = mul i64 %3, 8
  %26 = add i64 %24, %25
  %27 = add i64 %26, 2
  %28 = mul i64 %2, 8
  %29 = mul i64 %3, 32
  %30 = add i64 %28, %29
  %31 = mul i64 %21, 8
  %32 = mul i64 %21, %28
  %33 = add i64 %31, %32
  %34 = mul i64 %21, %29
  %35 = add i64 %33, %34
  %36 = icmp slt i64 0, %27
  br i1 %36, label %loop1, label %done2

loop1:                                            ; preds = %join17, %loop
  %37 = phi i64 [ 0, %loop ], [ %178, %join17 ]
  %38 = mul i64 %37, 4
  %39 = icmp slt i64 0, %38
  br i1 %39, label %then, label %else

then:                                             ; preds = %loop1
  %40 = mul i64 %21, 8
  %41 = mul i64 %2, 8
  %42 = mul i64 %21, %41
  %43 = add i64 %40, %42
  %44 = mul i64 %3, 32
  %45 = mul i64 %21, %44
  %46 = add i64 %43, %45
  %47 = add i64 %46, %38
  %48 = add i64 %47, -1
  %49 = getelementptr i64, ptr %4, i64 %48
  %50 = load i64, ptr %49, align 8
  br label %join

else:                                             ; preds = %loop1
  br label %join

join:                                             ; preds = %else, %then
  %51 = phi i64 [ %50, %then ], [ 0, %else ]
  %52 = mul i64 %37, -4
  %53 = add i64 %30, %52
  %54 = add i64 %53, 7
  %55 = icmp ule i64 %54, 63
  %56 = shl i64 1, %54
  %57 = select i1 %55, i64 %56, i64 0
  %58 = add i64 %51, %57
  %59 = icmp sle i64 %58, %5
  br i1 %39, label %then3, label %else4

then3:                                            ; preds = %join
  %60 = mul i64 %21, 8
  %61 = mul i64 %21, %28
  %62 = add i64 %60, %61
  %63 = mul i64 %21, %29
  %64 = add i64 %62, %63
  %65 = add i64 %64, %38
  %66 = add i64 %65, -1
  %67 = getelementptr i64, ptr %4, i64 %66
  %68 = load i64, ptr %67, align 8
  br label %join5

else4:                                            ; preds = %join
  br label %join5

join5:                                            ; preds = %else4, %then3
  %69 = phi i64 [ %68, %then3 ], [ 0, %else4 ]
  %70 = add i64 %69, %57
  %71 = add i64 %70, -1
  %72 = icmp ult i64 %71, %5
  %73 = xor i1 %72, true
  %74 = and i1 %59, %73
  %75 = getelementptr i32, ptr %8, i64 0
  %76 = load i32, ptr %75, align 4
  %77 = select i1 %74, i32 4, i32 %76
  %78 = getelementptr i32, ptr %8, i64 0
  store i32 %77, ptr %78, align 4
  %79 = and i1 %59, %72
  br i1 %79, label %then6, label %else7

then6:                                            ; preds = %join5
  %80 = getelementptr float, ptr %6, i64 %71
  %81 = load float, ptr %80, align 4
  br label %join8

else7:                                            ; preds = %join5
  br label %join8

join8:                                            ; preds = %else7, %then6
  %82 = phi float [ %81, %then6 ], [ 0.000000e+00, %else7 ]
  %83 = getelementptr float, ptr %7, i64 %21
  %84 = load float, ptr %83, align 4
  %85 = fcmp olt float %82, %84
  %86 = select i1 %59, i1 %85, i1 false
  %87 = select i1 %86, i64 %57, i64 0
  %88 = add i64 %51, %87
  %89 = add i64 %35, %38
  %90 = getelementptr i64, ptr %4, i64 %89
  store i64 %88, ptr %90, align 16
  %91 = getelementptr i64, ptr %4, i64 %89
  %92 = load i64, ptr %91, align 16
  %93 = add i64 %53, 6
  %94 = icmp ule i64 %93, 63
  %95 = shl i64 1, %93
  %96 = select i1 %94, i64 %95, i64 0
  %97 = add i64 %92, %96
  %98 = icmp sle i64 %97, %5
  %99 = getelementptr i64, ptr %4, i64 %89
  %100 = load i64, ptr %99, align 16
  %101 = add i64 %100, %96
  %102 = add i64 %101, -1
  %103 = icmp ult i64 %102, %5
  %104 = xor i1 %103, true
  %105 = and i1 %98, %104
  %106 = getelementptr i32, ptr %8, i64 0
  %107 = load i32, ptr %106, align 4
  %108 = select i1 %105, i32 4, i32 %107
  %109 = getelementptr i32, ptr %8, i64 0
  store i32 %108, ptr %109, align 4
  %110 = and i1 %98, %103
  br i1 %110, label %then9, label %else10

then9:                                            ; preds = %join8
  %111 = getelementptr float, ptr %6, i64 %102
  %112 = load float, ptr %111, align 4
  br label %join11

else10:                                           ; preds = %join8
  br label %join11

join11:                                           ; preds = %else10, %then9
  %113 = phi float [ %112, %then9 ], [ 0.000000e+00, %else10 ]
  %114 = fcmp olt float %113, %84
  %115 = select i1 %98, i1 %114, i1 false
  %116 = select i1 %115, i64 %96, i64 0
  %117 = add i64 %92, %116
  %118 = add i64 %89, 1
  %119 = getelementptr i64, ptr %4, i64 %118
  store i64 %117, ptr %119, align 8
  %120 = getelementptr i64, ptr %4, i64 %118
  %121 = load i64, ptr %120, align 8
  %122 = add i64 %53, 5
  %123 = icmp ule i64 %122, 63
  %124 = shl i64 1, %122
  %125 = select i1 %123, i64 %124, i64 0
  %126 = add i64 %121, %125
  %127 = icmp sle i64 %126, %5
  %128 = getelementptr i64, ptr %4, i64 %118
  %129 = load i64, ptr %128, align 8
  %130 = add i64 %129, %125
  %131 = add i64 %130, -1
  %132 = icmp ult i64 %131, %5
  %133 = xor i1 %132, true
  %134 = and i1 %127, %133
  %135 = getelementptr i32, ptr %8, i64 0
  %136 = load i32, ptr %135, align 4
  %137 = select i1 %134, i32 4, i32 %136
  %138 = getelementptr i32, ptr %8, i64 0
  store i32 %137, ptr %138, align 4
  %139 = and i1 %127, %132
  br i1 %139, label %then12, label %else13

then12:                                           ; preds = %join11
  %140 = getelementptr float, ptr %6, i64 %131
  %141 = load float, ptr %140, align 4
  br label %join14

else13:                                           ; preds = %join11
  br label %join14

join14:                                           ; preds = %else13, %then12
  %142 = phi float [ %141, %then12 ], [ 0.000000e+00, %else13 ]
  %143 = fcmp olt float %142, %84
  %144 = select i1 %127, i1 %143, i1 false
  %145 = select i1 %144, i64 %125, i64 0
  %146 = add i64 %121, %145
  %147 = add i64 %89, 2
  %148 = getelementptr i64, ptr %4, i64 %147
  store i64 %146, ptr %148, align 16
  %149 = getelementptr i64, ptr %4, i64 %147
  %150 = load i64, ptr %149, align 16
  %151 = add i64 %53, 4
  %152 = icmp ule i64 %151, 63
  %153 = shl i64 1, %151
  %154 = select i1 %152, i64 %153, i64 0
  %155 = add i64 %150, %154
  %156 = icmp sle i64 %155, %5
  %157 = getelementptr i64, ptr %4, i64 %147
  %158 = load i64, ptr %157, align 16
  %159 = add i64 %158, %154
  %160 = add i64 %159, -1
  %161 = icmp ult i64 %160, %5
  %162 = xor i1 %161, true
  %163 = and i1 %156, %162
  %164 = getelementptr i32, ptr %8, i64 0
  %165 = load i32, ptr %164, align 4
  %166 = select i1 %163, i32 4, i32 %165
  %167 = getelementptr i32, ptr %8, i64 0
  store i32 %166, ptr %167, align 4
  %168 = and i1 %156, %161
  br i1 %168, label %then15, label %else16

then15:                                           ; preds = %join14
  %169 = getelementptr float, ptr %6, i64 %160
  %170 = load float, ptr %169, align 4
  br label %join17

else16:                                           ; preds = %join14
  br label %join17

join17:                                           ; preds = %else16, %then15
  %171 = phi float [ %170, %then15 ], [ 0.000000e+00, %else16 ]
  %172 = fcmp olt float %171, %84
  %173 = select i1 %156, i1 %172, i1 false
  %174 = select i1 %173, i64 %154, i64 0
  %175 = add i64 %150, %174
  %176 = add i64 %89, 3
  %177 = getelementptr i64, ptr %4, i64 %176
  store i64 %175, ptr %177, align 8
  %178 = add nsw i64 %37, 1
  %179 = icmp ne i64 %178, %27
  br i1 %179, label %loop1, label %done2

done2:                                            ; preds = %join17, %loop
  %180 = add nsw i64 %21, %19
  %181 = call i64 asm "", "=l,0"(i64 %180) #3
  %182 = icmp slt i64 %181, %1
  br i1 %182, label %loop, label %done

done:                                             ; preds = %done2, %start
  %183 = getelementptr i32, ptr %8, i64 0
  %184 = load i32, ptr %183, align 4
  %185 = icmp ne i32 %184, 0
  br i1 %185, label %failed, label %return

failed:                                           ; preds = %done
  store i32 %184, ptr %0, align 4
  br label %return

return:                                           ; preds = %failed, %done
  ret void

unreachable:                                      ; No predecessors!
  unreachable
}

; Function Attrs: convergent nounwind uwtable
define ptx_kernel void @s_s_cuda_variant0_kernel2(ptr %0, i64 %1, i64 %2, ptr %3, ptr noalias readonly %4, i64 %5, i64 %6) #0 {
entry:
  br label %start

start:                                            ; preds = %entry
  %7 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %8 = zext i32 %7 to i64
  %9 = mul i64 %8, 8
  %10 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %11 = zext i32 %10 to i64
  %12 = ashr i64 %11, 5
  %13 = add i64 %9, %12
  %14 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %15 = zext i32 %14 to i64
  %16 = mul i64 %15, 8
  %17 = icmp slt i64 %13, %1
  br i1 %17, label %loop, label %done

loop:                                             ; preds = %join3, %start
  %18 = phi i64 [ %13, %start ], [ %248, %join3 ]
  %19 = call i32 asm sideeffect "mov.u32 $0, %tid.x;", "=r"() #2
  %20 = zext i32 %19 to i64
  %21 = trunc i64 %20 to i32
  %22 = mul i64 %18, -128
  %23 = add i64 %2, %22
  %24 = icmp slt i64 %23, 128
  %25 = select i1 %24, i64 %23, i64 128
  %26 = trunc i64 %25 to i32
  %27 = udiv i32 %26, 128
  %28 = select i1 false, i32 0, i32 %27
  %29 = sext i32 %28 to i64
  %30 = icmp ne i64 %29, 0
  br i1 %30, label %then, label %else

then:                                             ; preds = %loop
  %31 = and i32 %21, 31
  %32 = udiv i32 %31, 1
  %33 = select i1 false, i32 0, i32 %32
  %34 = zext i32 %33 to i64
  %35 = mul i64 %5, 8
  %36 = mul i64 %6, 32
  %37 = add i64 %35, %36
  %38 = mul i64 %18, 1024
  %39 = add i64 %37, %38
  %40 = mul i64 %5, 1024
  %41 = mul i64 %18, %40
  %42 = add i64 %39, %41
  %43 = mul i64 %6, 4096
  %44 = mul i64 %18, %43
  %45 = add i64 %42, %44
  %46 = mul i64 %34, 8
  %47 = add i64 %45, %46
  %48 = mul i64 %34, %35
  %49 = add i64 %47, %48
  %50 = mul i64 %34, %36
  %51 = add i64 %49, %50
  %52 = add i64 %51, 7
  %53 = getelementptr i64, ptr %4, i64 %52
  %54 = load i64, ptr %53, align 8
  %55 = mul i64 %18, 128
  %56 = add i64 %55, %34
  %57 = getelementptr i64, ptr %3, i64 %56
  store i64 %54, ptr %57, align 8
  %58 = mul i64 %5, 264
  %59 = mul i64 %6, 1056
  %60 = add i64 %58, %59
  %61 = add i64 %60, %38
  %62 = add i64 %61, %41
  %63 = add i64 %62, %44
  %64 = add i64 %63, %46
  %65 = add i64 %64, %48
  %66 = add i64 %65, %50
  %67 = add i64 %66, 263
  %68 = getelementptr i64, ptr %4, i64 %67
  %69 = load i64, ptr %68, align 8
  %70 = add i64 %56, 32
  %71 = getelementptr i64, ptr %3, i64 %70
  store i64 %69, ptr %71, align 8
  %72 = mul i64 %5, 520
  %73 = mul i64 %6, 2080
  %74 = add i64 %72, %73
  %75 = add i64 %74, %38
  %76 = add i64 %75, %41
  %77 = add i64 %76, %44
  %78 = add i64 %77, %46
  %79 = add i64 %78, %48
  %80 = add i64 %79, %50
  %81 = add i64 %80, 519
  %82 = getelementptr i64, ptr %4, i64 %81
  %83 = load i64, ptr %82, align 8
  %84 = add i64 %56, 64
  %85 = getelementptr i64, ptr %3, i64 %84
  store i64 %83, ptr %85, align 8
  %86 = mul i64 %5, 776
  %87 = mul i64 %6, 3104
  %88 = add i64 %86, %87
  %89 = add i64 %88, %38
  %90 = add i64 %89, %41
  %91 = add i64 %90, %44
  %92 = add i64 %91, %46
  %93 = add i64 %92, %48
  %94 = add i64 %93, %50
  %95 = add i64 %94, 775
  %96 = getelementptr i64, ptr %4, i64 %95
  %97 = load i64, ptr %96, align 8
  %98 = add i64 %56, 96
  %99 = getelementptr i64, ptr %3, i64 %98
  store i64 %97, ptr %99, align 8
  br label %join

else:                                             ; preds = %loop
  br label %join

join:                                             ; preds = %else, %then
  %100 = urem i32 %26, 128
  %101 = sext i32 %100 to i64
  %102 = icmp ne i64 %101, 0
  br i1 %102, label %then1, label %else2

then1:                                            ; preds = %join
  %103 = and i32 %21, 31
  %104 = udiv i32 %103, 1
  %105 = select i1 false, i32 0, i32 %104
  %106 = zext i32 %105 to i64
  %107 = icmp slt i64 %106, %101
  br i1 %107, label %then4, label %else5

then4:                                            ; preds = %then1
  %108 = mul i64 %5, 8
  %109 = mul i64 %6, 32
  %110 = add i64 %108, %109
  %111 = mul i64 %18, 1024
  %112 = add i64 %110, %111
  %113 = mul i64 %5, 1024
  %114 = mul i64 %18, %113
  %115 = add i64 %112, %114
  %116 = mul i64 %6, 4096
  %117 = mul i64 %18, %116
  %118 = add i64 %115, %117
  %119 = mul i64 %29, 1024
  %120 = add i64 %118, %119
  %121 = mul i64 %29, %113
  %122 = add i64 %120, %121
  %123 = mul i64 %29, %116
  %124 = add i64 %122, %123
  %125 = mul i64 %106, 8
  %126 = add i64 %124, %125
  %127 = mul i64 %106, %108
  %128 = add i64 %126, %127
  %129 = mul i64 %106, %109
  %130 = add i64 %128, %129
  %131 = add i64 %130, 7
  %132 = getelementptr i64, ptr %4, i64 %131
  %133 = load i64, ptr %132, align 8
  %134 = mul i64 %18, 128
  %135 = mul i64 %29, 128
  %136 = add i64 %134, %135
  %137 = add i64 %136, %106
  %138 = getelementptr i64, ptr %3, i64 %137
  store i64 %133, ptr %138, align 8
  br label %join6

else5:                                            ; preds = %then1
  br label %join6

join6:                                            ; preds = %else5, %then4
  %139 = add i64 %101, -32
  %140 = icmp slt i64 %106, %139
  br i1 %140, label %then7, label %else8

then7:                                            ; preds = %join6
  %141 = mul i64 %5, 264
  %142 = mul i64 %6, 1056
  %143 = add i64 %141, %142
  %144 = mul i64 %18, 1024
  %145 = add i64 %143, %144
  %146 = mul i64 %5, 1024
  %147 = mul i64 %18, %146
  %148 = add i64 %145, %147
  %149 = mul i64 %6, 4096
  %150 = mul i64 %18, %149
  %151 = add i64 %148, %150
  %152 = mul i64 %29, 1024
  %153 = add i64 %151, %152
  %154 = mul i64 %29, %146
  %155 = add i64 %153, %154
  %156 = mul i64 %29, %149
  %157 = add i64 %155, %156
  %158 = mul i64 %106, 8
  %159 = add i64 %157, %158
  %160 = mul i64 %5, 8
  %161 = mul i64 %106, %160
  %162 = add i64 %159, %161
  %163 = mul i64 %6, 32
  %164 = mul i64 %106, %163
  %165 = add i64 %162, %164
  %166 = add i64 %165, 263
  %167 = getelementptr i64, ptr %4, i64 %166
  %168 = load i64, ptr %167, align 8
  %169 = mul i64 %18, 128
  %170 = mul i64 %29, 128
  %171 = add i64 %169, %170
  %172 = add i64 %171, %106
  %173 = add i64 %172, 32
  %174 = getelementptr i64, ptr %3, i64 %173
  store i64 %168, ptr %174, align 8
  br label %join9

else8:                                            ; preds = %join6
  br label %join9

join9:                                            ; preds = %else8, %then7
  %175 = add i64 %101, -64
  %176 = icmp slt i64 %106, %175
  br i1 %176, label %then10, label %else11

then10:                                           ; preds = %join9
  %177 = mul i64 %5, 520
  %178 = mul i64 %6, 2080
  %179 = add i64 %177, %178
  %180 = mul i64 %18, 1024
  %181 = add i64 %179, %180
  %182 = mul i64 %5, 1024
  %183 = mul i64 %18, %182
  %184 = add i64 %181, %183
  %185 = mul i64 %6, 4096
  %186 = mul i64 %18, %185
  %187 = add i64 %184, %186
  %188 = mul i64 %29, 1024
  %189 = add i64 %187, %188
  %190 = mul i64 %29, %182
  %191 = add i64 %189, %190
  %192 = mul i64 %29, %185
  %193 = add i64 %191, %192
  %194 = mul i64 %106, 8
  %195 = add i64 %193, %194
  %196 = mul i64 %5, 8
  %197 = mul i64 %106, %196
  %198 = add i64 %195, %197
  %199 = mul i64 %6, 32
  %200 = mul i64 %106, %199
  %201 = add i64 %198, %200
  %202 = add i64 %201, 519
  %203 = getelementptr i64, ptr %4, i64 %202
  %204 = load i64, ptr %203, align 8
  %205 = mul i64 %18, 128
  %206 = mul i64 %29, 128
  %207 = add i64 %205, %206
  %208 = add i64 %207, %106
  %209 = add i64 %208, 64
  %210 = getelementptr i64, ptr %3, i64 %209
  store i64 %204, ptr %210, align 8
  br label %join12

else11:                                           ; preds = %join9
  br label %join12

join12:                                           ; preds = %else11, %then10
  %211 = add i64 %101, -96
  %212 = icmp slt i64 %106, %211
  br i1 %212, label %then13, label %else14

then13:                                           ; preds = %join12
  %213 = mul i64 %5, 776
  %214 = mul i64 %6, 3104
  %215 = add i64 %213, %214
  %216 = mul i64 %18, 1024
  %217 = add i64 %215, %216
  %218 = mul i64 %5, 1024
  %219 = mul i64 %18, %218
  %220 = add i64 %217, %219
  %221 = mul i64 %6, 4096
  %222 = mul i64 %18, %221
  %223 = add i64 %220, %222
  %224 = mul i64 %29, 1024
  %225 = add i64 %223, %224
  %226 = mul i64 %29, %218
  %227 = add i64 %225, %226
  %228 = mul i64 %29, %221
  %229 = add i64 %227, %228
  %230 = mul i64 %106, 8
  %231 = add i64 %229, %230
  %232 = mul i64 %5, 8
  %233 = mul i64 %106, %232
  %234 = add i64 %231, %233
  %235 = mul i64 %6, 32
  %236 = mul i64 %106, %235
  %237 = add i64 %234, %236
  %238 = add i64 %237, 775
  %239 = getelementptr i64, ptr %4, i64 %238
  %240 = load i64, ptr %239, align 8
  %241 = mul i64 %18, 128
  %242 = mul i64 %29, 128
  %243 = add i64 %241, %242
  %244 = add i64 %243, %106
  %245 = add i64 %244, 96
  %246 = getelementptr i64, ptr %3, i64 %245
  store i64 %240, ptr %246, align 8
  br label %join15

else14:                                           ; preds = %join12
  br label %join15

join15:                                           ; preds = %else14, %then13
  br label %join3

else2:                                            ; preds = %join
  br label %join3

join3:                                            ; preds = %else2, %join15
  %247 = add nsw i64 %18, %16
  %248 = call i64 asm "", "=l,0"(i64 %247) #3
  %249 = icmp slt i64 %248, %1
  br i1 %249, label %loop, label %done

done:                                             ; preds = %join3, %start
  br i1 false, label %failed, label %return

failed:                                           ; preds = %done
  store i32 0, ptr %0, align 4
  br label %return

return:                                           ; preds = %failed, %done
  ret void

unreachable:                                      ; No predecessors!
  unreachable
}

attributes #0 = { convergent nounwind uwtable "no-builtins" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nounwind }
attributes #3 = { nounwind memory(none) }
