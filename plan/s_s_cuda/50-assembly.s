	.text
	.file	"kiln"
	.p2align	4, 0x90
	.type	s_s_cuda.variant0,@function
s_s_cuda.variant0:
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	pushq	%r15
	.cfi_def_cfa_offset 24
	pushq	%r14
	.cfi_def_cfa_offset 32
	pushq	%r13
	.cfi_def_cfa_offset 40
	pushq	%r12
	.cfi_def_cfa_offset 48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	subq	$184, %rsp
	.cfi_def_cfa_offset 240
	.cfi_offset %rbx, -56
	.cfi_offset %r12, -48
	.cfi_offset %r13, -40
	.cfi_offset %r14, -32
	.cfi_offset %r15, -24
	.cfi_offset %rbp, -16
	movq	%r9, %r14
	movq	%r8, %r13
	movq	%rsi, %r9
	movq	%r14, %rax
	shlq	$6, %rax
	xorl	%esi, %esi
	cmpq	$256, %r8
	setae	%bpl
	movl	$0, %r8d
	cmovaeq	%rax, %r8
	addq	%rax, %r8
	movq	%r14, %rax
	shlq	$8, %rax
	xorl	%ebx, %ebx
	cmpq	$65536, %r13
	setae	%r15b
	cmovbq	%rsi, %rax
	addq	%r8, %rax
	addq	$63, %rax
	testq	%rax, %rax
	cmovgq	%rax, %rsi
	movq	%rdi, 8(%rsp)
	movabsq	$9223372036854775744, %rax
	andq	%rax, %rsi
	cmpq	%rax, %rsi
	je	.LBB0_1
	movq	%r9, 24(%rsp)
	movq	%rdx, 32(%rsp)
	movq	%rcx, 16(%rsp)
	leaq	40(%rsp), %rdx
	movq	8(%rsp), %rdi
	callq	kiln_rt1_cuda_acquire@PLT
	testl	%eax, %eax
	jne	.LBB0_4
	xorl	%eax, %eax
	movb	%bpl, %al
	movb	%r15b, %bl
	movq	%rax, %r15
	xorl	%eax, %eax
	cmpq	$256, %r13
	movl	$0, %ecx
	cmovaeq	%r14, %rcx
	addq	%r14, %rcx
	leaq	(,%r14,4), %rdx
	cmpq	$65536, %r13
	movq	40(%rsp), %rbp
	cmovbq	%rax, %rdx
	addq	%rcx, %rdx
	addq	$63, %rdx
	shrq	$6, %rdx
	movq	%r14, 48(%rsp)
	movq	%r15, 56(%rsp)
	movq	%rbx, 64(%rsp)
	movq	%rbp, 72(%rsp)
	leaq	s_s_cuda.variant0.kernel0(%rip), %rsi
	leaq	48(%rsp), %rcx
	movq	8(%rsp), %rdi
	movl	$4, %r8d
	callq	kiln_rt1_cuda_launch@PLT
	testl	%eax, %eax
	jne	.LBB0_6
	leaq	255(%r14), %rdx
	shrq	$8, %rdx
	movq	%r14, 128(%rsp)
	movq	%r15, 136(%rsp)
	movq	%rbx, 144(%rsp)
	movq	%rbp, 152(%rsp)
	movq	%r13, 160(%rsp)
	movq	24(%rsp), %rax
	movq	%rax, 168(%rsp)
	movq	32(%rsp), %rax
	movq	%rax, 176(%rsp)
	leaq	s_s_cuda.variant0.kernel1(%rip), %rsi
	leaq	128(%rsp), %rcx
	movq	8(%rsp), %rdi
	movl	$7, %r8d
	callq	kiln_rt1_cuda_launch@PLT
	testl	%eax, %eax
	jne	.LBB0_6
	leaq	127(%r14), %rax
	shrq	$7, %rax
	leaq	7(%rax), %rdx
	shrq	$3, %rdx
	movq	%rax, 80(%rsp)
	movq	%r14, 88(%rsp)
	movq	16(%rsp), %rax
	movq	%rax, 96(%rsp)
	movq	%rbp, 104(%rsp)
	movq	%r15, 112(%rsp)
	movq	%rbx, 120(%rsp)
	leaq	s_s_cuda.variant0.kernel2(%rip), %rsi
	leaq	80(%rsp), %rcx
	movq	8(%rsp), %rdi
	movl	$6, %r8d
	callq	kiln_rt1_cuda_launch@PLT
	testl	%eax, %eax
	jne	.LBB0_6
	movq	8(%rsp), %rdi
	movq	%rbp, %rsi
	callq	kiln_rt1_cuda_release@PLT
	xorl	%r12d, %r12d
.LBB0_2:
	movl	%r12d, %eax
	addq	$184, %rsp
	.cfi_def_cfa_offset 56
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%r12
	.cfi_def_cfa_offset 40
	popq	%r13
	.cfi_def_cfa_offset 32
	popq	%r14
	.cfi_def_cfa_offset 24
	popq	%r15
	.cfi_def_cfa_offset 16
	popq	%rbp
	.cfi_def_cfa_offset 8
	retq
.LBB0_6:
	.cfi_def_cfa_offset 240
	movl	%eax, %r12d
	movq	8(%rsp), %rdi
	movq	%rbp, %rsi
	callq	kiln_rt1_cuda_release@PLT
	jmp	.LBB0_2
.LBB0_1:
	movl	$1, %r12d
	jmp	.LBB0_2
.LBB0_4:
	movl	%eax, %r12d
	jmp	.LBB0_2
.Lfunc_end0:
	.size	s_s_cuda.variant0, .Lfunc_end0-s_s_cuda.variant0
	.cfi_endproc

	.globl	s_s_cuda
	.p2align	4, 0x90
	.type	s_s_cuda,@function
s_s_cuda:
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	pushq	%r15
	.cfi_def_cfa_offset 24
	pushq	%r14
	.cfi_def_cfa_offset 32
	pushq	%r13
	.cfi_def_cfa_offset 40
	pushq	%r12
	.cfi_def_cfa_offset 48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	pushq	%rax
	.cfi_def_cfa_offset 64
	.cfi_offset %rbx, -56
	.cfi_offset %r12, -48
	.cfi_offset %r13, -40
	.cfi_offset %r14, -32
	.cfi_offset %r15, -24
	.cfi_offset %rbp, -16
	movq	%rcx, %r15
	movabsq	$281474976710656, %rcx
	movl	$1, %eax
	cmpq	%rcx, %r8
	ja	.LBB1_10
	movq	%r9, %rbx
	cmpq	%rcx, %r9
	ja	.LBB1_10
	movq	%r8, %r14
	movq	%rdx, %r12
	movq	%rsi, %r13
	movq	%rdi, %rbp
	testq	%r8, %r8
	setne	%sil
	testq	%rbx, %rbx
	sete	%cl
	testq	%r13, %r13
	sete	%dil
	testq	%rdx, %rdx
	setne	%dl
	movl	$3, %eax
	testb	%sil, %dil
	jne	.LBB1_10
	orb	%cl, %dl
	je	.LBB1_10
	xorl	%eax, %eax
	testq	%rbx, %rbx
	setne	%al
	xorl	%ecx, %ecx
	testq	%r15, %r15
	leal	(%rax,%rax,2), %eax
	cmovnel	%ecx, %eax
	testq	%rbx, %rbx
	je	.LBB1_10
	testq	%r15, %r15
	je	.LBB1_10
	movq	%rbp, %rdi
	callq	kiln_rt1_cuda_begin@PLT
	movl	%eax, %ecx
	testl	%eax, %eax
	js	.LBB1_7
	movl	$10, %eax
	cmpl	$80, %ecx
	jl	.LBB1_10
	movq	%rbp, %rdi
	movq	%r13, %rsi
	movq	%r12, %rdx
	movq	%r15, %rcx
	movq	%r14, %r8
	movq	%rbx, %r9
	callq	s_s_cuda.variant0
	jmp	.LBB1_10
.LBB1_7:
	negl	%ecx
	movl	%ecx, %eax
.LBB1_10:
	addq	$8, %rsp
	.cfi_def_cfa_offset 56
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%r12
	.cfi_def_cfa_offset 40
	popq	%r13
	.cfi_def_cfa_offset 32
	popq	%r14
	.cfi_def_cfa_offset 24
	popq	%r15
	.cfi_def_cfa_offset 16
	popq	%rbp
	.cfi_def_cfa_offset 8
	retq
.Lfunc_end1:
	.size	s_s_cuda, .Lfunc_end1-s_s_cuda
	.cfi_endproc

	.globl	s_s_cuda_workspace
	.p2align	4, 0x90
	.type	s_s_cuda_workspace,@function
s_s_cuda_workspace:
	.cfi_startproc
	jmp	.LBB2_1
.LBB2_1:
	movabsq	$281474976710656, %rax
	cmpq	%rsi, %rax
	jae	.LBB2_3
	movq	$-1, %rax
	retq
.LBB2_3:
	jmp	.LBB2_4
.LBB2_4:
	movabsq	$281474976710656, %rax
	cmpq	%rdx, %rax
	jae	.LBB2_6
	movq	$-1, %rax
	retq
.LBB2_6:
	jmp	.LBB2_7
.LBB2_7:
	cmpq	$0, %rsi
	sete	%al
	movl	$4, %ecx
	movq	%rsi, %rdi
	imulq	%rcx, %rdi
	seto	%cl
	xorb	$-1, %al
	andb	%al, %cl
	testb	$1, %cl
	jne	.LBB2_8
	jmp	.LBB2_9
.LBB2_8:
	movq	$-1, %rax
	retq
.LBB2_9:
	jmp	.LBB2_10
.LBB2_10:
	cmpq	$0, %rdx
	sete	%al
	movl	$4, %ecx
	movq	%rdx, %rdi
	imulq	%rcx, %rdi
	seto	%dil
	movb	%al, %cl
	xorb	$-1, %cl
	andb	%cl, %dil
	testb	$1, %dil
	jne	.LBB2_11
	jmp	.LBB2_12
.LBB2_11:
	movq	$-1, %rax
	retq
.LBB2_12:
	jmp	.LBB2_13
.LBB2_13:
	movl	$8, %edi
	movq	%rdx, %r8
	imulq	%rdi, %r8
	seto	%dil
	andb	%cl, %dil
	testb	$1, %dil
	jne	.LBB2_14
	jmp	.LBB2_15
.LBB2_14:
	movq	$-1, %rax
	retq
.LBB2_15:
	jmp	.LBB2_16
.LBB2_16:
	testb	$1, %al
	jne	.LBB2_17
	jmp	.LBB2_18
.LBB2_17:
	xorl	%eax, %eax
	retq
.LBB2_18:
	jmp	.LBB2_19
.LBB2_19:
	movq	%rdx, %rax
	shlq	$6, %rax
	movq	%rsi, %rcx
	shrq	$8, %rcx
	xorl	%edi, %edi
	xorl	%r8d, %r8d
	testb	$1, %dil
	cmovneq	%r8, %rcx
	movl	$1, %edi
	cmpq	$1, %rcx
	cmovlq	%rcx, %rdi
	imulq	%rax, %rdi
	addq	%rdi, %rax
	shlq	$8, %rdx
	shrq	$16, %rsi
	xorl	%ecx, %ecx
	xorl	%edi, %edi
	testb	$1, %cl
	cmovneq	%rdi, %rsi
	movl	$1, %ecx
	cmpq	$1, %rsi
	cmovlq	%rsi, %rcx
	imulq	%rdx, %rcx
	addq	%rcx, %rax
	addq	$63, %rax
	xorl	%ecx, %ecx
	cmpq	%rax, %rcx
	cmovlq	%rax, %rcx
	andq	$-64, %rcx
	movq	%rcx, %rax
	addq	$64, %rax
	seto	%al
	jo	.LBB2_20
	jmp	.LBB2_21
.LBB2_20:
	movq	$-1, %rax
	retq
.LBB2_21:
	jmp	.LBB2_22
.LBB2_22:
	xorl	%edx, %edx
	cmpq	%rcx, %rdx
	cmovlq	%rcx, %rdx
	movq	%rdx, %rcx
	addq	$64, %rcx
	xorl	%eax, %eax
	cmpq	$0, %rdx
	cmovneq	%rcx, %rax
	retq
.Lfunc_end2:
	.size	s_s_cuda_workspace, .Lfunc_end2-s_s_cuda_workspace
	.cfi_endproc

	.type	.Lptx,@object
	.section	.rodata,"a",@progbits
	.p2align	4, 0x0
.Lptx:
	.asciz	"//\n// Generated by LLVM NVPTX Back-End\n//\n\n.version 7.0\n.target sm_80\n.address_size 64\n\n\t// .globl\ts_s_cuda_variant0_kernel0\n\n.visible .entry s_s_cuda_variant0_kernel0(\n\t.param .u64 s_s_cuda_variant0_kernel0_param_0,\n\t.param .u64 s_s_cuda_variant0_kernel0_param_1,\n\t.param .u64 s_s_cuda_variant0_kernel0_param_2,\n\t.param .u64 s_s_cuda_variant0_kernel0_param_3,\n\t.param .u64 s_s_cuda_variant0_kernel0_param_4\n)\n{\n\t.reg .pred \t%p<3>;\n\t.reg .b32 \t%r<5>;\n\t.reg .b64 \t%rd<23>;\n\n\tld.param.u64 \t%rd8, [s_s_cuda_variant0_kernel0_param_1];\n\tld.param.u64 \t%rd9, [s_s_cuda_variant0_kernel0_param_2];\n\tmov.u32 \t%r2, %ctaid.x;\n\tld.param.u64 \t%rd10, [s_s_cuda_variant0_kernel0_param_3];\n\tmul.wide.u32 \t%rd11, %r2, 256;\n\t// begin inline asm\n\tmov.u32 %r1, %tid.x;\n\t// end inline asm\n\tcvt.u64.u32 \t%rd12, %r1;\n\tadd.s64 \t%rd22, %rd11, %rd12;\n\tmad.lo.s64 \t%rd13, %rd8, %rd9, %rd8;\n\tshl.b64 \t%rd14, %rd13, 2;\n\tmul.lo.s64 \t%rd15, %rd8, %rd10;\n\tshl.b64 \t%rd16, %rd15, 4;\n\tadd.s64 \t%rd4, %rd14, %rd16;\n\tsetp.ge.s64 \t%p1, %rd22, %rd4;\n\t@%p1 bra \t$L__BB0_3;\n\tld.param.u64 \t%rd7, [s_s_cuda_variant0_kernel0_param_4];\n\tcvta.to.global.u64 \t%rd1, %rd7;\n\tmov.u32 \t%r3, %nctaid.x;\n\tmul.wide.u32 \t%rd3, %r3, 256;\n\tmov.u64 \t%rd21, 0;\n$L__BB0_2:\n\t// begin inline asm\n\tmov.u32 %r4, %tid.x;\n\t// end inline asm\n\tshl.b64 \t%rd19, %rd22, 4;\n\tadd.s64 \t%rd20, %rd1, %rd19;\n\tst.global.v2.u64 \t[%rd20], {%rd21, %rd21};\n\tadd.s64 \t%rd22, %rd22, %rd3;\n\t// begin inline asm\n\t// end inline asm\n\tsetp.lt.s64 \t%p2, %rd22, %rd4;\n\t@%p2 bra \t$L__BB0_2;\n$L__BB0_3:\n\tret;\n\n}\n"
	.size	.Lptx, 1520

	.type	.Lname,@object
	.p2align	4, 0x0
.Lname:
	.asciz	"s_s_cuda_variant0_kernel0"
	.size	.Lname, 26

	.type	s_s_cuda.variant0.kernel0,@object
	.data
	.p2align	4, 0x0
s_s_cuda.variant0.kernel0:
	.quad	.Lptx
	.quad	.Lname
	.long	256
	.long	0
	.quad	0
	.size	s_s_cuda.variant0.kernel0, 32

	.type	.Lptx.1,@object
	.section	.rodata,"a",@progbits
	.p2align	4, 0x0
.Lptx.1:
	.asciz	"//\n// Generated by LLVM NVPTX Back-End\n//\n\n.version 7.0\n.target sm_80\n.address_size 64\n\n\t// .globl\ts_s_cuda_variant0_kernel1\n\n.visible .entry s_s_cuda_variant0_kernel1(\n\t.param .u64 s_s_cuda_variant0_kernel1_param_0,\n\t.param .u64 s_s_cuda_variant0_kernel1_param_1,\n\t.param .u64 s_s_cuda_variant0_kernel1_param_2,\n\t.param .u64 s_s_cuda_variant0_kernel1_param_3,\n\t.param .u64 s_s_cuda_variant0_kernel1_param_4,\n\t.param .u64 s_s_cuda_variant0_kernel1_param_5,\n\t.param .u64 s_s_cuda_variant0_kernel1_param_6,\n\t.param .u64 s_s_cuda_variant0_kernel1_param_7\n)\n{\n\t.reg .pred \t%p<39>;\n\t.reg .b32 \t%r<23>;\n\t.reg .f32 \t%f<19>;\n\t.reg .b64 \t%rd<102>;\n\n\tld.param.u64 \t%rd41, [s_s_cuda_variant0_kernel1_param_1];\n\tmov.u32 \t%r8, %ctaid.x;\n\tmul.wide.u32 \t%rd49, %r8, 256;\n\t// begin inline asm\n\tmov.u32 %r6, %tid.x;\n\t// end inline asm\n\tcvt.u64.u32 \t%rd50, %r6;\n\tadd.s64 \t%rd95, %rd49, %rd50;\n\tsetp.ge.s64 \t%p4, %rd95, %rd41;\n\tmov.b32 \t%r21, 0;\n\t@%p4 bra \t$L__BB0_18;\n\tld.param.u64 \t%rd44, [s_s_cuda_variant0_kernel1_param_5];\n\tld.param.u64 \t%rd43, [s_s_cuda_variant0_kernel1_param_3];\n\tld.param.u64 \t%rd42, [s_s_cuda_variant0_kernel1_param_2];\n\tld.param.u64 \t%rd46, [s_s_cuda_variant0_kernel1_param_7];\n\tcvta.to.global.u64 \t%rd1, %rd46;\n\tld.param.u64 \t%rd47, [s_s_cuda_variant0_kernel1_param_6];\n\tcvta.to.global.u64 \t%rd2, %rd47;\n\tld.param.u64 \t%rd48, [s_s_cuda_variant0_kernel1_param_4];\n\tcvta.to.global.u64 \t%rd3, %rd48;\n\tmov.u32 \t%r9, %nctaid.x;\n\tmul.wide.u32 \t%rd6, %r9, 256;\n\tshl.b64 \t%rd51, %rd43, 5;\n\tshl.b64 \t%rd52, %rd42, 3;\n\tadd.s64 \t%rd53, %rd51, %rd52;\n\tor.b64  \t%rd7, %rd53, 7;\n\tshl.b64 \t%rd54, %rd43, 3;\n\tshl.b64 \t%rd55, %rd42, 1;\n\tadd.s64 \t%rd56, %rd54, %rd55;\n\tadd.s64 \t%rd8, %rd56, 2;\n\tadd.s64 \t%rd9, %rd3, -8;\n\tshl.b64 \t%rd57, %rd53, 3;\n\tadd.s64 \t%rd10, %rd57, 64;\n\tmov.b32 \t%r21, 0;\n\tsetp.lt.s64 \t%p5, %rd8, 1;\n\tmov.f32 \t%f10, 0f00000000;\n\tbra.uni \t$L__BB0_2;\n$L__BB0_17:\n\tadd.s64 \t%rd95, %rd95, %rd6;\n\t// begin inline asm\n\t// end inline asm\n\tsetp.lt.s64 \t%p37, %rd95, %rd41;\n\t@%p37 bra \t$L__BB0_2;\n\tbra.uni \t$L__BB0_18;\n$L__BB0_2:\n\t// begin inline asm\n\tmov.u32 %r11, %tid.x;\n\t// end inline asm\n\t@%p5 bra \t$L__BB0_17;\n\tmul.lo.s64 \t%rd59, %rd10, %rd95;\n\tadd.s64 \t%rd96, %rd9, %rd59;\n\tmov.u64 \t%rd58, 0;\n\tmov.u64 \t%rd97, %rd58;\n\tmov.u64 \t%rd98, %rd8;\n\tmov.u64 \t%rd99, %rd7;\n\tbra.uni \t$L__BB0_4;\n$L__BB0_16:\n\tselp.b32 \t%r16, 4, %r21, %p1;\n\tselp.b32 \t%r17, 4, %r16, %p3;\n\tselp.b32 \t%r18, %r17, 4, %p32;\n\tselp.b32 \t%r21, %r18, %r17, %p31;\n\tsetp.lt.f32 \t%p35, %f18, %f12;\n\tselp.b64 \t%rd90, %rd33, 0, %p35;\n\tselp.b64 \t%rd91, %rd90, 0, %p31;\n\tadd.s64 \t%rd92, %rd32, %rd91;\n\tadd.s64 \t%rd36, %rd96, 32;\n\tst.global.u64 \t[%rd96+32], %rd92;\n\tadd.s64 \t%rd99, %rd99, -4;\n\tadd.s64 \t%rd98, %rd98, -1;\n\tadd.s64 \t%rd97, %rd97, 4;\n\tsetp.ne.s64 \t%p36, %rd98, 0;\n\tmov.u64 \t%rd96, %rd36;\n\t@%p36 bra \t$L__BB0_4;\n\tbra.uni \t$L__BB0_17;\n$L__BB0_4:\n\tsetp.lt.s64 \t%p6, %rd97, 1;\n\tmov.u64 \t%rd100, %rd58;\n\t@%p6 bra \t$L__BB0_6;\n\tld.global.u64 \t%rd100, [%rd96];\n$L__BB0_6:\n\tmov.u64 \t%rd101, %rd58;\n\t@%p6 bra \t$L__BB0_8;\n\tld.global.u64 \t%rd101, [%rd96];\n$L__BB0_8:\n\tsetp.lt.u64 \t%p8, %rd99, 64;\n\tcvt.u32.u64 \t%r12, %rd99;\n\tmov.u64 \t%rd62, 1;\n\tshl.b64 \t%rd63, %rd62, %r12;\n\tselp.b64 \t%rd19, %rd63, 0, %p8;\n\tadd.s64 \t%rd20, %rd100, %rd19;\n\tsetp.le.s64 \t%p9, %rd20, %rd44;\n\tadd.s64 \t%rd64, %rd101, %rd19;\n\tadd.s64 \t%rd65, %rd64, -1;\n\tsetp.lt.u64 \t%p10, %rd65, %rd44;\n\tand.pred  \t%p12, %p9, %p10;\n\tmov.f32 \t%f15, %f10;\n\t@!%p12 bra \t$L__BB0_10;\n\tbra.uni \t$L__BB0_9;\n$L__BB0_9:\n\tshl.b64 \t%rd66, %rd64, 2;\n\tadd.s64 \t%rd23, %rd2, %rd66;\n\tld.global.nc.f32 \t%f15, [%rd23+-4];\n$L__BB0_10:\n\tshl.b64 \t%rd67, %rd95, 2;\n\tadd.s64 \t%rd68, %rd1, %rd67;\n\tld.global.nc.f32 \t%f12, [%rd68];\n\tsetp.lt.f32 \t%p14, %f15, %f12;\n\tselp.b64 \t%rd69, %rd19, 0, %p14;\n\tselp.b64 \t%rd70, %rd69, 0, %p9;\n\tadd.s64 \t%rd24, %rd100, %rd70;\n\tst.global.u64 \t[%rd96+8], %rd24;\n\tadd.s64 \t%rd71, %rd99, -1;\n\tsetp.lt.u64 \t%p15, %rd71, 64;\n\tcvt.u32.u64 \t%r13, %rd71;\n\tshl.b64 \t%rd73, %rd62, %r13;\n\tselp.b64 \t%rd25, %rd73, 0, %p15;\n\tadd.s64 \t%rd26, %rd24, %rd25;\n\tsetp.le.s64 \t%p16, %rd26, %rd44;\n\tadd.s64 \t%rd74, %rd26, -1;\n\tsetp.lt.u64 \t%p17, %rd74, %rd44;\n\tsetp.ge.u64 \t%p18, %rd74, %rd44;\n\tand.pred  \t%p19, %p16, %p17;\n\tmov.f32 \t%f16, %f10;\n\t@!%p19 bra \t$L__BB0_12;\n\tbra.uni \t$L__BB0_11;\n$L__BB0_11:\n\tshl.b64 \t%rd75, %rd26, 2;\n\tadd.s64 \t%rd27, %rd2, %rd75;\n\tld.global.nc.f32 \t%f16, [%rd27+-4];\n$L__BB0_12:\n\tsetp.ge.u64 \t%p11, %rd65, %rd44;\n\tand.pred  \t%p2, %p16, %p18;\n\tsetp.lt.f32 \t%p21, %f16, %f12;\n\tselp.b64 \t%rd76, %rd25, 0, %p21;\n\tselp.b64 \t%rd77, %rd76, 0, %p16;\n\tadd.s64 \t%rd28, %rd24, %rd77;\n\tst.global.u64 \t[%rd96+16], %rd28;\n\tadd.s64 \t%rd78, %rd99, -2;\n\tsetp.lt.u64 \t%p22, %rd78, 64;\n\tcvt.u32.u64 \t%r14, %rd78;\n\tshl.b64 \t%rd80, %rd62, %r14;\n\tselp.b64 \t%rd29, %rd80, 0, %p22;\n\tadd.s64 \t%rd30, %rd28, %rd29;\n\tsetp.le.s64 \t%p23, %rd30, %rd44;\n\tadd.s64 \t%rd81, %rd30, -1;\n\tsetp.lt.u64 \t%p24, %rd81, %rd44;\n\tsetp.ge.u64 \t%p25, %rd81, %rd44;\n\tand.pred  \t%p27, %p23, %p24;\n\tmov.f32 \t%f17, %f10;\n\t@!%p27 bra \t$L__BB0_14;\n\tbra.uni \t$L__BB0_13;\n$L__BB0_13:\n\tshl.b64 \t%rd82, %rd30, 2;\n\tadd.s64 \t%rd31, %rd2, %rd82;\n\tld.global.nc.f32 \t%f17, [%rd31+-4];\n$L__BB0_14:\n\tand.pred  \t%p1, %p9, %p11;\n\tand.pred  \t%p26, %p23, %p25;\n\tor.pred  \t%p3, %p26, %p2;\n\tsetp.lt.f32 \t%p29, %f17, %f12;\n\tselp.b64 \t%rd83, %rd29, 0, %p29;\n\tselp.b64 \t%rd84, %rd83, 0, %p23;\n\tadd.s64 \t%rd32, %rd28, %rd84;\n\tst.global.u64 \t[%rd96+24], %rd32;\n\tadd.s64 \t%rd85, %rd99, -3;\n\tsetp.lt.u64 \t%p30, %rd85, 64;\n\tcvt.u32.u64 \t%r15, %rd85;\n\tshl.b64 \t%rd87, %rd62, %r15;\n\tselp.b64 \t%rd33, %rd87, 0, %p30;\n\tadd.s64 \t%rd34, %rd32, %rd33;\n\tsetp.le.s64 \t%p31, %rd34, %rd44;\n\tadd.s64 \t%rd88, %rd34, -1;\n\tsetp.lt.u64 \t%p32, %rd88, %rd44;\n\tand.pred  \t%p33, %p31, %p32;\n\tmov.f32 \t%f18, %f10;\n\t@!%p33 bra \t$L__BB0_16;\n\tbra.uni \t$L__BB0_15;\n$L__BB0_15:\n\tshl.b64 \t%rd89, %rd34, 2;\n\tadd.s64 \t%rd35, %rd2, %rd89;\n\tld.global.nc.f32 \t%f18, [%rd35+-4];\n\tbra.uni \t$L__BB0_16;\n$L__BB0_18:\n\tsetp.eq.s32 \t%p38, %r21, 0;\n\t@%p38 bra \t$L__BB0_20;\n\tld.param.u64 \t%rd45, [s_s_cuda_variant0_kernel1_param_0];\n\tcvta.to.global.u64 \t%rd4, %rd45;\n\tst.global.u32 \t[%rd4], %r21;\n$L__BB0_20:\n\tret;\n\n}\n"
	.size	.Lptx.1, 6053

	.type	.Lname.2,@object
	.p2align	4, 0x0
.Lname.2:
	.asciz	"s_s_cuda_variant0_kernel1"
	.size	.Lname.2, 26

	.type	s_s_cuda.variant0.kernel1,@object
	.data
	.p2align	4, 0x0
s_s_cuda.variant0.kernel1:
	.quad	.Lptx.1
	.quad	.Lname.2
	.long	256
	.long	0
	.quad	0
	.size	s_s_cuda.variant0.kernel1, 32

	.type	.Lptx.3,@object
	.section	.rodata,"a",@progbits
	.p2align	4, 0x0
.Lptx.3:
	.asciz	"//\n// Generated by LLVM NVPTX Back-End\n//\n\n.version 7.0\n.target sm_80\n.address_size 64\n\n\t// .globl\ts_s_cuda_variant0_kernel2\n\n.visible .entry s_s_cuda_variant0_kernel2(\n\t.param .u64 s_s_cuda_variant0_kernel2_param_0,\n\t.param .u64 s_s_cuda_variant0_kernel2_param_1,\n\t.param .u64 s_s_cuda_variant0_kernel2_param_2,\n\t.param .u64 s_s_cuda_variant0_kernel2_param_3,\n\t.param .u64 s_s_cuda_variant0_kernel2_param_4,\n\t.param .u64 s_s_cuda_variant0_kernel2_param_5,\n\t.param .u64 s_s_cuda_variant0_kernel2_param_6\n)\n{\n\t.reg .pred \t%p<9>;\n\t.reg .b32 \t%r<10>;\n\t.reg .b64 \t%rd<256>;\n\n\tld.param.u64 \t%rd12, [s_s_cuda_variant0_kernel2_param_1];\n\tmov.u32 \t%r3, %ctaid.x;\n\tmul.wide.u32 \t%rd18, %r3, 8;\n\t// begin inline asm\n\tmov.u32 %r2, %tid.x;\n\t// end inline asm\n\tshr.u32 \t%r4, %r2, 5;\n\tcvt.u64.u32 \t%rd19, %r4;\n\tadd.s64 \t%rd255, %rd18, %rd19;\n\tsetp.ge.s64 \t%p1, %rd255, %rd12;\n\t@%p1 bra \t$L__BB0_14;\n\tld.param.u64 \t%rd15, [s_s_cuda_variant0_kernel2_param_6];\n\tld.param.u64 \t%rd14, [s_s_cuda_variant0_kernel2_param_5];\n\tld.param.u64 \t%rd13, [s_s_cuda_variant0_kernel2_param_2];\n\tld.param.u64 \t%rd16, [s_s_cuda_variant0_kernel2_param_4];\n\tcvta.to.global.u64 \t%rd1, %rd16;\n\tld.param.u64 \t%rd17, [s_s_cuda_variant0_kernel2_param_3];\n\tcvta.to.global.u64 \t%rd2, %rd17;\n\tmov.u32 \t%r5, %nctaid.x;\n\tmul.wide.u32 \t%rd4, %r5, 8;\n\tbra.uni \t$L__BB0_2;\n$L__BB0_13:\n\tadd.s64 \t%rd255, %rd255, %rd4;\n\t// begin inline asm\n\t// end inline asm\n\tsetp.lt.s64 \t%p8, %rd255, %rd12;\n\t@%p8 bra \t$L__BB0_2;\n\tbra.uni \t$L__BB0_14;\n$L__BB0_2:\n\t// begin inline asm\n\tmov.u32 %r6, %tid.x;\n\t// end inline asm\n\tshl.b64 \t%rd6, %rd255, 7;\n\tsub.s64 \t%rd20, %rd13, %rd6;\n\tmin.s64 \t%rd7, %rd20, 128;\n\tbfe.u64 \t%rd8, %rd7, 7, 25;\n\tsetp.eq.s64 \t%p2, %rd8, 0;\n\tand.b32  \t%r9, %r6, 31;\n\t@%p2 bra \t$L__BB0_4;\n\tcvt.u64.u32 \t%rd21, %r9;\n\tshl.b64 \t%rd22, %rd14, 3;\n\tshl.b64 \t%rd23, %rd15, 5;\n\tmul.lo.s64 \t%rd24, %rd14, %rd255;\n\tmul.lo.s64 \t%rd25, %rd15, %rd255;\n\tmul.wide.u32 \t%rd26, %r9, 8;\n\tmul.lo.s64 \t%rd27, %rd22, %rd21;\n\tmul.lo.s64 \t%rd28, %rd23, %rd21;\n\tshl.b64 \t%rd29, %rd14, 6;\n\tadd.s64 \t%rd30, %rd1, %rd29;\n\tshl.b64 \t%rd31, %rd15, 8;\n\tadd.s64 \t%rd32, %rd30, %rd31;\n\tshl.b64 \t%rd33, %rd255, 13;\n\tadd.s64 \t%rd34, %rd32, %rd33;\n\tshl.b64 \t%rd35, %rd24, 13;\n\tadd.s64 \t%rd36, %rd34, %rd35;\n\tshl.b64 \t%rd37, %rd25, 15;\n\tadd.s64 \t%rd38, %rd36, %rd37;\n\tshl.b64 \t%rd39, %rd26, 3;\n\tadd.s64 \t%rd40, %rd38, %rd39;\n\tshl.b64 \t%rd41, %rd27, 3;\n\tadd.s64 \t%rd42, %rd40, %rd41;\n\tshl.b64 \t%rd43, %rd28, 3;\n\tadd.s64 \t%rd44, %rd42, %rd43;\n\tld.global.u64 \t%rd45, [%rd44+56];\n\tor.b64  \t%rd46, %rd6, %rd21;\n\tshl.b64 \t%rd47, %rd46, 3;\n\tadd.s64 \t%rd48, %rd2, %rd47;\n\tst.global.u64 \t[%rd48], %rd45;\n\tmul.lo.s64 \t%rd49, %rd14, 2112;\n\tadd.s64 \t%rd50, %rd1, %rd49;\n\tmul.lo.s64 \t%rd51, %rd15, 8448;\n\tadd.s64 \t%rd52, %rd50, %rd51;\n\tadd.s64 \t%rd53, %rd52, %rd33;\n\tadd.s64 \t%rd54, %rd53, %rd35;\n\tadd.s64 \t%rd55, %rd54, %rd37;\n\tadd.s64 \t%rd56, %rd55, %rd39;\n\tadd.s64 \t%rd57, %rd56, %rd41;\n\tadd.s64 \t%rd58, %rd57, %rd43;\n\tld.global.u64 \t%rd59, [%rd58+2104];\n\tst.global.u64 \t[%rd48+256], %rd59;\n\tmul.lo.s64 \t%rd60, %rd14, 4160;\n\tadd.s64 \t%rd61, %rd1, %rd60;\n\tmul.lo.s64 \t%rd62, %rd15, 16640;\n\tadd.s64 \t%rd63, %rd61, %rd62;\n\tadd.s64 \t%rd64, %rd63, %rd33;\n\tadd.s64 \t%rd65, %rd64, %rd35;\n\tadd.s64 \t%rd66, %rd65, %rd37;\n\tadd.s64 \t%rd67, %rd66, %rd39;\n\tadd.s64 \t%rd68, %rd67, %rd41;\n\tadd.s64 \t%rd69, %rd68, %rd43;\n\tld.global.u64 \t%rd70, [%rd69+4152];\n\tst.global.u64 \t[%rd48+512], %rd70;\n\tmul.lo.s64 \t%rd71, %rd14, 6208;\n\tadd.s64 \t%rd72, %rd1, %rd71;\n\tmul.lo.s64 \t%rd73, %rd15, 24832;\n\tadd.s64 \t%rd74, %rd72, %rd73;\n\tadd.s64 \t%rd75, %rd74, %rd33;\n\tadd.s64 \t%rd76, %rd75, %rd35;\n\tadd.s64 \t%rd77, %rd76, %rd37;\n\tadd.s64 \t%rd78, %rd77, %rd39;\n\tadd.s64 \t%rd79, %rd78, %rd41;\n\tadd.s64 \t%rd80, %rd79, %rd43;\n\tld.global.u64 \t%rd81, [%rd80+6200];\n\tst.global.u64 \t[%rd48+768], %rd81;\n$L__BB0_4:\n\tand.b64  \t%rd9, %rd7, 127;\n\tsetp.eq.s64 \t%p3, %rd9, 0;\n\t@%p3 bra \t$L__BB0_13;\n\tcvt.u64.u32 \t%rd10, %r9;\n\tsetp.le.u64 \t%p4, %rd9, %rd10;\n\tshl.b64 \t%rd249, %rd14, 10;\n\tshl.b64 \t%rd250, %rd15, 12;\n\tshl.b64 \t%rd251, %rd8, 13;\n\tshl.b64 \t%rd252, %rd10, 6;\n\tadd.s64 \t%rd253, %rd255, %rd8;\n\tshl.b64 \t%rd254, %rd10, 3;\n\t@%p4 bra \t$L__BB0_7;\n\tshl.b64 \t%rd82, %rd14, 3;\n\tshl.b64 \t%rd83, %rd15, 5;\n\tmul.lo.s64 \t%rd85, %rd255, %rd249;\n\tmul.lo.s64 \t%rd87, %rd255, %rd250;\n\tmul.lo.s64 \t%rd88, %rd8, %rd249;\n\tmul.lo.s64 \t%rd89, %rd8, %rd250;\n\tmul.lo.s64 \t%rd90, %rd82, %rd10;\n\tmul.lo.s64 \t%rd91, %rd83, %rd10;\n\tshl.b64 \t%rd92, %rd14, 6;\n\tadd.s64 \t%rd93, %rd1, %rd92;\n\tshl.b64 \t%rd94, %rd15, 8;\n\tadd.s64 \t%rd95, %rd93, %rd94;\n\tshl.b64 \t%rd96, %rd255, 13;\n\tadd.s64 \t%rd97, %rd95, %rd96;\n\tshl.b64 \t%rd98, %rd85, 3;\n\tadd.s64 \t%rd99, %rd97, %rd98;\n\tshl.b64 \t%rd100, %rd87, 3;\n\tadd.s64 \t%rd101, %rd99, %rd100;\n\tadd.s64 \t%rd103, %rd101, %rd251;\n\tshl.b64 \t%rd104, %rd88, 3;\n\tadd.s64 \t%rd105, %rd103, %rd104;\n\tshl.b64 \t%rd106, %rd89, 3;\n\tadd.s64 \t%rd107, %rd105, %rd106;\n\tadd.s64 \t%rd109, %rd107, %rd252;\n\tshl.b64 \t%rd110, %rd90, 3;\n\tadd.s64 \t%rd111, %rd109, %rd110;\n\tshl.b64 \t%rd112, %rd91, 3;\n\tadd.s64 \t%rd113, %rd111, %rd112;\n\tld.global.u64 \t%rd114, [%rd113+56];\n\tshl.b64 \t%rd116, %rd253, 10;\n\tor.b64  \t%rd118, %rd116, %rd254;\n\tadd.s64 \t%rd119, %rd2, %rd118;\n\tst.global.u64 \t[%rd119], %rd114;\n$L__BB0_7:\n\tadd.s64 \t%rd120, %rd9, -32;\n\tsetp.le.s64 \t%p5, %rd120, %rd10;\n\tmul.lo.s64 \t%rd243, %rd14, %rd10;\n\tmul.lo.s64 \t%rd244, %rd15, %rd10;\n\t@%p5 bra \t$L__BB0_9;\n\tmul.lo.s64 \t%rd122, %rd255, %rd249;\n\tmul.lo.s64 \t%rd124, %rd255, %rd250;\n\tmul.lo.s64 \t%rd125, %rd8, %rd249;\n\tmul.lo.s64 \t%rd126, %rd8, %rd250;\n\tmul.lo.s64 \t%rd129, %rd14, 2112;\n\tadd.s64 \t%rd130, %rd1, %rd129;\n\tmul.lo.s64 \t%rd131, %rd15, 8448;\n\tadd.s64 \t%rd132, %rd130, %rd131;\n\tshl.b64 \t%rd133, %rd255, 13;\n\tadd.s64 \t%rd134, %rd132, %rd133;\n\tshl.b64 \t%rd135, %rd122, 3;\n\tadd.s64 \t%rd136, %rd134, %rd135;\n\tshl.b64 \t%rd137, %rd124, 3;\n\tadd.s64 \t%rd138, %rd136, %rd137;\n\tadd.s64 \t%rd140, %rd138, %rd251;\n\tshl.b64 \t%rd141, %rd125, 3;\n\tadd.s64 \t%rd142, %rd140, %rd141;\n\tshl.b64 \t%rd143, %rd126, 3;\n\tadd.s64 \t%rd144, %rd142, %rd143;\n\tadd.s64 \t%rd146, %rd144, %rd252;\n\tshl.b64 \t%rd147, %rd243, 6;\n\tadd.s64 \t%rd148, %rd146, %rd147;\n\tshl.b64 \t%rd149, %rd244, 8;\n\tadd.s64 \t%rd150, %rd148, %rd149;\n\tld.global.u64 \t%rd151, [%rd150+2104];\n\tshl.b64 \t%rd153, %rd253, 10;\n\tor.b64  \t%rd155, %rd153, %rd254;\n\tadd.s64 \t%rd156, %rd2, %rd155;\n\tst.global.u64 \t[%rd156+256], %rd151;\n$L__BB0_9:\n\tadd.s64 \t%rd157, %rd9, -64;\n\tsetp.le.s64 \t%p6, %rd157, %rd10;\n\t@%p6 bra \t$L__BB0_11;\n\tmul.lo.s64 \t%rd159, %rd255, %rd249;\n\tmul.lo.s64 \t%rd161, %rd255, %rd250;\n\tmul.lo.s64 \t%rd162, %rd8, %rd249;\n\tmul.lo.s64 \t%rd163, %rd8, %rd250;\n\tmul.lo.s64 \t%rd166, %rd14, 4160;\n\tadd.s64 \t%rd167, %rd1, %rd166;\n\tmul.lo.s64 \t%rd168, %rd15, 16640;\n\tadd.s64 \t%rd169, %rd167, %rd168;\n\tshl.b64 \t%rd170, %rd255, 13;\n\tadd.s64 \t%rd171, %rd169, %rd170;\n\tshl.b64 \t%rd172, %rd159, 3;\n\tadd.s64 \t%rd173, %rd171, %rd172;\n\tshl.b64 \t%rd174, %rd161, 3;\n\tadd.s64 \t%rd175, %rd173, %rd174;\n\tadd.s64 \t%rd177, %rd175, %rd251;\n\tshl.b64 \t%rd178, %rd162, 3;\n\tadd.s64 \t%rd179, %rd177, %rd178;\n\tshl.b64 \t%rd180, %rd163, 3;\n\tadd.s64 \t%rd181, %rd179, %rd180;\n\tadd.s64 \t%rd183, %rd181, %rd252;\n\tshl.b64 \t%rd184, %rd243, 6;\n\tadd.s64 \t%rd185, %rd183, %rd184;\n\tshl.b64 \t%rd186, %rd244, 8;\n\tadd.s64 \t%rd187, %rd185, %rd186;\n\tld.global.u64 \t%rd188, [%rd187+4152];\n\tshl.b64 \t%rd190, %rd253, 10;\n\tor.b64  \t%rd192, %rd190, %rd254;\n\tadd.s64 \t%rd193, %rd2, %rd192;\n\tst.global.u64 \t[%rd193+512], %rd188;\n$L__BB0_11:\n\tadd.s64 \t%rd194, %rd9, -96;\n\tsetp.le.s64 \t%p7, %rd194, %rd10;\n\t@%p7 bra \t$L__BB0_13;\n\tmul.lo.s64 \t%rd196, %rd255, %rd249;\n\tmul.lo.s64 \t%rd198, %rd255, %rd250;\n\tmul.lo.s64 \t%rd199, %rd8, %rd249;\n\tmul.lo.s64 \t%rd200, %rd8, %rd250;\n\tmul.lo.s64 \t%rd203, %rd14, 6208;\n\tadd.s64 \t%rd204, %rd1, %rd203;\n\tmul.lo.s64 \t%rd205, %rd15, 24832;\n\tadd.s64 \t%rd206, %rd204, %rd205;\n\tshl.b64 \t%rd207, %rd255, 13;\n\tadd.s64 \t%rd208, %rd206, %rd207;\n\tshl.b64 \t%rd209, %rd196, 3;\n\tadd.s64 \t%rd210, %rd208, %rd209;\n\tshl.b64 \t%rd211, %rd198, 3;\n\tadd.s64 \t%rd212, %rd210, %rd211;\n\tadd.s64 \t%rd214, %rd212, %rd251;\n\tshl.b64 \t%rd215, %rd199, 3;\n\tadd.s64 \t%rd216, %rd214, %rd215;\n\tshl.b64 \t%rd217, %rd200, 3;\n\tadd.s64 \t%rd218, %rd216, %rd217;\n\tadd.s64 \t%rd220, %rd218, %rd252;\n\tshl.b64 \t%rd221, %rd243, 6;\n\tadd.s64 \t%rd222, %rd220, %rd221;\n\tshl.b64 \t%rd223, %rd244, 8;\n\tadd.s64 \t%rd224, %rd222, %rd223;\n\tld.global.u64 \t%rd225, [%rd224+6200];\n\tshl.b64 \t%rd227, %rd253, 10;\n\tor.b64  \t%rd229, %rd227, %rd254;\n\tadd.s64 \t%rd230, %rd2, %rd229;\n\tst.global.u64 \t[%rd230+768], %rd225;\n\tbra.uni \t$L__BB0_13;\n$L__BB0_14:\n\tret;\n\n}\n"
	.size	.Lptx.3, 8450

	.type	.Lname.4,@object
	.p2align	4, 0x0
.Lname.4:
	.asciz	"s_s_cuda_variant0_kernel2"
	.size	.Lname.4, 26

	.type	s_s_cuda.variant0.kernel2,@object
	.data
	.p2align	4, 0x0
s_s_cuda.variant0.kernel2:
	.quad	.Lptx.3
	.quad	.Lname.4
	.long	256
	.long	0
	.quad	0
	.size	s_s_cuda.variant0.kernel2, 32

	.section	".note.GNU-stack","",@progbits
