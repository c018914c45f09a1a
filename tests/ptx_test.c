// Tests of the PTX emulator, on kernels written by hand: that it computes what the ISA says,
// catches each kind of fault, and counts traffic as a GPU's profiler would.
#include "tests/cuda/ptx/ptx.h"

#include <inttypes.h>
#include <string.h>

#include "tests/support/harness.h"

enum { WORDS = 1024, SHARED_BYTES = 4096 };

// What a kernel is given. Word `i` of `in`, which is read-only, starts as `i`.
typedef struct Bench {
  _Alignas(128) uint32_t in[WORDS];
  uint32_t gap[WORDS], out[WORDS];
  PtxCounts counts;
  const char *fault; // "" if there was none
} Bench;

// %t is the thread, and %in, %out and %s are the addresses of its word in each of the arrays.
static const char *kernel_text(int target, const char *body) {
  return arena_format(test_arena(),
                      ".version 8.0\n.target sm_%d\n.address_size 64\n"
                      ".extern .shared .align 16 .b8 shared[];\n"
                      ".global .align 4 .u32 table[2] = {7, 9};\n"
                      ".visible .entry k(.param .u64 in, .param .u64 out) .maxntid 64, 1, 1 {\n"
                      ".local .align 4 .b8 depot[16];\n"
                      ".reg .pred %%p<3>; .reg .b16 %%h<4>; .reg .b32 %%r<12>, %%t, %%s;\n"
                      ".reg .b64 %%d<4>, %%in, %%out;\n"
                      "mov.u32 %%t, %%tid.x; mov.u32 %%s, shared; mad.lo.u32 %%s, %%t, 4, %%s;\n"
                      "ld.param.u64 %%in, [in]; mad.wide.u32 %%in, %%t, 4, %%in;\n"
                      "ld.param.u64 %%out, [out]; mad.wide.u32 %%out, %%t, 4, %%out;\n"
                      "%s\nret;\n}\n",
                      target, body);
}

static PtxRange find_range(void *memory, uintptr_t address) {
  Bench *bench = memory;
  if (address - (uintptr_t)bench->in < sizeof bench->in)
    return (PtxRange){(uintptr_t)bench->in, sizeof bench->in, false};
  if (address - (uintptr_t)bench->out < sizeof bench->out)
    return (PtxRange){(uintptr_t)bench->out, sizeof bench->out, true};
  return (PtxRange){0};
}

static void prepare(Bench *bench) {
  *bench = (Bench){0};
  for (uint32_t i = 0; i < WORDS; i++)
    bench->in[i] = i;
}

static void launch_on(Bench *bench, PtxLaunch launch, const char *body) {
  const PtxModule *module = ptx_parse(test_arena(), kernel_text(90, body));
  if (module->error)
    abandon_test(HERE, "%s", module->error);
  launch.dynamic_shared_bytes = SHARED_BYTES;
  launch.parameters = (void *[]){&(void *){bench->in}, &(void *){bench->out}};
  launch.find_range = find_range;
  launch.memory = bench;
  const char *fault =
      ptx_launch(test_arena(), ptx_find_entry(module, "k"), &launch, &bench->counts);
  bench->fault = fault ? fault : "";
}

static Bench run_as(PtxLaunch launch, const char *body) {
  Bench bench;
  prepare(&bench);
  launch_on(&bench, launch, body);
  return bench;
}

static Bench run(uint32_t threads, const char *body) {
  Bench bench = run_as((PtxLaunch){.blocks = 1, .threads = threads}, body);
  EXPECT_THAT(!*bench.fault, "%s\n%s", body, bench.fault);
  return bench;
}

static void reads_a_module(void) {
  const PtxModule *module = ptx_parse(
      test_arena(), "// A comment\n.version 7.0\n.target sm_80, debug\n.address_size 64\n"
                    ".file 1 \"a;//.yaml\"\n"
                    ".visible .entry a() { ret; }\n"
                    ".visible .entry b(.param .u8 x, .param .u64 .ptr .global .align 1 y,\n"
                    "  .param .align 8 .b8 z[24]) .reqntid 128 .minnctapersm 2 {\n"
                    ".shared .align 4 .f32 tile[3]; /* another */ .loc 1 2 3\n"
                    "{ .reg .b16 low; mov.b16 low, 1; } }\n"
                    ".section .debug_info { .b8 1 }\n");
  REQUIRE(!module->error);
  EXPECT(module->version == 70 && module->target == 80 && module->entry_count == 2);
  EXPECT(!ptx_find_entry(module, "c"));
  const PtxEntry *entry = ptx_find_entry(module, "b");
  REQUIRE(entry && entry->parameter_count == 3);
  EXPECT(memcmp(entry->parameter_bytes, (int[]){1, 8, 24}, 3 * sizeof(int)) == 0);
  EXPECT(entry->required_threads == 128 && entry->static_shared_bytes == 12);
}

static void refuses_what_it_does_not_know(void) {
  static const char *const cases[][2] = {
      {"add.cc.u32 %r0, %r1, %r2;", "PTX line 13: unknown instruction 'add.cc.u32'"},
      {"cvt.f16.f32 %h0, %r0;", "unknown instruction 'cvt.f16.f32'"},
      {"add.ftz.f64 %d0, %d1, %d2;", "unknown instruction"},
      {"st.v4.u64 [%out], {%d0, %d1, %d2, %d3};", "unknown instruction"},
      {"add.u32 %r0, %r1;", "wrong operands for 'add.u32'"},
      {"ld.global.v4.u32 {%r0, %r1}, [%in];", "wrong operands"},
      {"mov.u32 %r12, 0;", "unknown name '%r12'"},
      {"{ .reg .b32 x; } mov.u32 x, 0;", "unknown name 'x'"},
      {"mov.u32 1, 0;", "is not a register"},
      {"bra nowhere;", "unknown label 'nowhere'"},
      {"// \xc3\xa9", "PTX line 13: PTX is ASCII"},
      {"} .file 1 \"a\\\"b\"", "expected one string"},
      {"{", "ends too soon"},
      {"cp.async.commit_group;", "needs .target sm_80"},
      {"max.NaN.f32 %r0, %r1, %r2;", "needs .target sm_80"},
      {"min.s16x2 %r0, %r1, %r2;", "needs .target sm_90"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *error = ptx_parse(test_arena(), kernel_text(75, cases[i][0]))->error;
    EXPECT_CONTAINS(error ? error : "", cases[i][1]);
  }
}

// Each leaves its answer in %r0.
static const struct {
  const char *body;
  uint32_t expected;
} computations[] = {
    {"mul.hi.s32 %r0, -2, 3;", 0xffffffff},
    {"mul.hi.u32 %r0, -2, 3;", 2},
    {"mul.hi.s64 %d0, 0x8000000000000000, -6; cvt.u32.u64 %r0, %d0;", 3},
    {"mul.wide.s16 %r0, -300, 300;", -90000U},
    {"div.s32 %r0, -7, 2;", -3U},
    {"rem.s32 %r0, -7, 2;", -1U},
    {"shr.s32 %r0, 0x80000000, 99;", -1U},
    {"shl.b32 %r0, 1, 32;", 0},
    {"add.u32 %r1, -1, 2; shr.u32 %r0, %r1, 1;", 0},
    {"shf.l.wrap.b32 %r0, 0xab000000, 0x12, 40;", 0x12ab},
    {"shf.r.clamp.b32 %r0, 1, 2, 40;", 2},
    {"bfe.s32 %r0, 0xf00, 8, 4;", -1U},
    {"bfe.s32 %r0, 0x80000000, 28, 8;", -8U},
    {"bfi.b32 %r0, 0xabc, 0x11111111, 8, 8;", 0x1111bc11},
    {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x8741;", 0xff774411},
    {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1e;", 0x1e},
    {"clz.b32 %r0, 0x100;", 23},
    {"mov.b32 %r1, 0xffff0005; mov.b32 %r2, 0x00010002; min.s16x2 %r0, %r1, %r2;", 0xffff0002},
    {"mov.b32 %r1, 0x12345678; mov.b32 {%h0, %h1}, %r1; mov.b32 %r0, {%h1, %h0};", 0x56781234},
    {"cvt.sat.u8.s32 %r0, -5;", 0},
    {"cvt.s32.s8 %r0, 0x180;", -128U},
    {"cvt.rzi.s32.f32 %r0, 0f4F800000;", 0x7fffffff},
    {"cvt.rzi.s32.f32 %r0, 0f7FC00000;", 0},
    {"cvt.rzi.s32.f64 %r0, 0d7FF8000000000000;", 0x80000000},
    {"cvt.rni.s32.f32 %r0, 0f40200000;", 2},
    {"cvt.rmi.f32.f32 %r0, 0fBF000000;", 0xbf800000},
    {"cvt.rn.f32.u64 %r0, 0x8000008000000001;", 0x5f000001},
    {"cvt.rz.f32.s32 %r0, 0x7fffffff;", 0x4effffff},
    {"cvt.rp.f32.f64 %r0, 0d0000000000000001;", 1},
    {"cvt.rn.f16x2.f32 %r0, 0f477FF000, 0f33000001;", 0x7c000001},
    {"cvt.rz.f16x2.f32 %r0, 0fC8000000, 0f7FC00000;", 0xfbff7fff},
    {"cvt.rn.bf16x2.f32 %r0, 0f3F808000, 0f3F818000;", 0x3f803f82},
    {"mov.b16 %h0, 0x8001; cvt.f32.f16 %r0, %h0;", 0xb3800000},
    {"mov.b32 %r1, 0x3c004000; add.rn.f16x2 %r0, %r1, %r1;", 0x40004400},
    {"fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002;", 0x28800000},
    {"fma.rn.ftz.f32 %r0, 0f3F800800, 0f3F800800, 0f10000000;", 0x3f801001},
    {"add.ftz.f32 %r0, 0f00000001, 0f00000001;", 0},
    {"sub.f32 %r0, 0f7F800000, 0f7F800000;", 0x7fffffff},
    {"max.f32 %r0, 0f7FC00000, 0f3F800000;", 0x3f800000},
    {"max.NaN.f32 %r0, 0f7FC00000, 0f3F800000;", 0x7fffffff},
    {"min.f32 %r0, 0f00000000, 0f80000000;", 0x80000000},
    {"copysign.f32 %r0, 0fC0000000, 0f3F800000;", 0xbf800000},
    {"setp.ne.f32 %p0, 0f7FC00000, 0f00000000; selp.u32 %r0, 1, 2, %p0;", 2},
    {"setp.ltu.f32 %p0, 0f7FC00000, 0f00000000; selp.u32 %r0, 1, 2, %p0;", 1},
    {"setp.lt.u32 %p0, -1, 0; mov.u32 %r0, 1; @!%p0 mov.u32 %r0, 2;", 2},
    {"ld.global.u32 %r0, [table+4];", 9},
    {"ld.global.s8 %r0, [%in+512];", -128U},
    {"mov.u64 %d0, depot; cvta.local.u64 %d0, %d0; st.u32 [%d0+4], 5; ld.local.u32 %r0, [depot+4];",
     5},
    {"red.global.add.f32 [%out], 0f00000001; ld.global.u32 %r0, [%out];", 0},
    {"st.shared.u32 [%s], 0; red.shared.add.f32 [%s], 0f00000001; ld.shared.u32 %r0, [%s];", 1},
    {"atom.global.min.s32 %r1, [%out], -3; atom.global.cas.b32 %r0, [%out], 0, 1;", -3U},

    // Poison
    {"", 0xffffffff},
    {"ld.shared.u32 %r0, [%s];", 0xffffffff},
    {"ld.local.u32 %r0, [depot];", 0xffffffff},

    // A copy lands at the wait for its group, with zeros after its source.
    {"st.shared.u32 [%s], 0; cp.async.ca.shared.global [%s], [%in+8], 4; cp.async.commit_group;"
     "cp.async.wait_group 1; ld.shared.u32 %r0, [%s];",
     0xffffffff},
    {"cp.async.ca.shared.global [%s], [%in+8], 4; cp.async.wait_group 0; ld.shared.u32 %r0, [%s];",
     0xffffffff},
    {"cp.async.ca.shared.global [%s], [%in+8], 4; cp.async.commit_group; cp.async.commit_group;"
     "cp.async.wait_group 1; ld.shared.u32 %r0, [%s];",
     2},
    {"cp.async.cg.shared.global [%s], [%in+1024], 16, 5; cp.async.wait_all;"
     "ld.shared.u32 %r0, [%s+4];",
     1},
    {"cp.async.cg.shared.global [%s], [%in+4096], 16, 0; cp.async.wait_all;"
     "ld.shared.u32 %r0, [%s];",
     0},
};

static void computes_as_the_isa_says(void) {
  for (int i = 0; i < COUNT_OF(computations); i++) {
    const char *body = computations[i].body;
    Bench bench = run(1, arena_format(test_arena(), "%s st.global.u32 [%%out], %%r0;", body));
    EXPECT_THAT(bench.out[0] == computations[i].expected, "%s gives 0x%" PRIx32, body,
                bench.out[0]);
  }
}

#define ODD_LANES "and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 1;"
#define SECOND_WARP "setp.ge.u32 %p0, %t, 32;"

// For two warps. The harmless ones, with "" for a fault, follow the mistakes that they mend.
static const char *const faults[][2] = {
    {"ld.global.v2.u32 {%r0, %r1}, [%in];", "k: PTX line 13, ld.global.v2.u32, block 0, thread "},
    {"st.global.u32 [%out+2], 0;", "misaligned"},
    {"ld.shared.u64 %d0, [%s];", "misaligned"},
    {"ld.local.u64 %d0, [depot];", "misaligned"},
    {"cp.async.cg.shared.global [%s], [%in], 16;", "misaligned"},
    {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%s];", "misaligned"},
    {"ld.global.u32 %r0, [%in+3844];", "thread 63: out of range"},
    {"ld.global.u32 %r0, [%in+3840];", ""},
    {"ld.shared.u32 %r0, [%s+3844];", "thread 63: out of range"},
    {"ld.shared.u32 %r0, [%s+-4];", "thread 0: out of range"},
    {"st.local.u32 [depot+16], 0;", "out of range"},
    {"ld.param.u64 %d0, [out+8];", "out of range"},
    {"cvt.u64.u32 %d0, %s; ld.u32 %r0, [%d0];", "out of range"},
    {"cvt.u64.u32 %d0, %s; cvta.shared.u64 %d0, %d0; ld.u32 %r0, [%d0];", ""},
    {"st.global.u32 [%in], 0;", "read-only"},
    {"red.global.add.u32 [table], 1;", "read-only"},
    {"ld.global.nc.u32 %r0, [%out+4]; st.global.u32 [%out], %r0;", "ld.global.nc"},
    {"st.global.u32 [%out], 0; ld.global.nc.u32 %r0, [%out];", "ld.global.nc"},
    {"ld.global.nc.u32 %r0, [%out]; st.global.u32 [%out], %r0;", ""},
    {"st.shared.u32 [shared], %t;", "race"},
    {"red.shared.add.u32 [shared], %t;", ""},
    {"red.shared.add.u32 [shared], %t; ld.shared.u32 %r0, [shared];", "race"},
    {"st.shared.u32 [%s], 0; ld.shared.u8 %r0, [%s+131];", "race"},
    {"st.shared.u32 [%s], 0; bar.sync 0; ld.shared.u8 %r0, [%s+131];", ""},
    {"st.shared.u8 [%s], 0; ld.shared.u8 %r0, [%s+5];", ""},
    {"ld.shared.u32 %r0, [%s+128]; bar.warp.sync -1; st.shared.u32 [%s], 0;", "race"},
    {"xor.b32 %r1, %s, 4; st.shared.u32 [%s], 0; ld.shared.u32 %r0, [%r1];", "race"},
    {"xor.b32 %r1, %s, 4; st.shared.u32 [%s], 0; bar.warp.sync -1; ld.shared.u32 %r0, [%r1];", ""},
    {"cp.async.ca.shared.global [%s], [%in], 4; bar.sync 0; cp.async.wait_all;"
     "ld.shared.u32 %r0, [%s+128];",
     "race"},
    {"cp.async.ca.shared.global [%s], [%in], 4; cp.async.wait_all; bar.sync 0;"
     "ld.shared.u32 %r0, [%s+128];",
     ""},
    {SECOND_WARP "@%p0 bra skip; bar.sync 0; skip: bar.sync 0;", "deadlock"},
    {ODD_LANES "@%p0 bra skip; bar.warp.sync -1; skip: bar.sync 0;", "deadlock"},
    {SECOND_WARP "@%p0 exit; bar.sync 0;", ""},
    {ODD_LANES "@%p0 shfl.sync.bfly.b32 %r0, %t, 2, 31, -1; bar.sync 0;", "deadlock"},
    {ODD_LANES "@%p0 shfl.sync.bfly.b32 %r0, %t, 2, 31, 0xaaaaaaaa; bar.sync 0;", ""},
    {ODD_LANES "@%p0 shfl.sync.bfly.b32 %r0, %t, 1, 31, 0xaaaaaaaa;", "not in the mask"},
    {ODD_LANES "@%p0 exit; shfl.sync.bfly.b32 %r0, %t, 1, 31, -1;", "has exited"},
    {"shfl.sync.idx.b32 %r0, %t, 0, 31, 1;", "leaves out this lane"},
    {ODD_LANES "@%p0 exit; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [shared];", "deadlock"},
    {"trap;", "trapped"},
};

static void catches_faults_in_every_order(void) {
  for (int i = 0; i < COUNT_OF(faults); i++)
    for (PtxOrder order = PTX_FORWARD; order <= PTX_SHUFFLED; order++) {
      const char *fault =
          run_as((PtxLaunch){.blocks = 1, .threads = 64, .order = order}, faults[i][0]).fault;
      EXPECT_THAT(*faults[i][1] ? strstr(fault, faults[i][1]) != NULL : !*fault, "%s gives '%s'",
                  faults[i][0], fault);
    }
  EXPECT_CONTAINS(run_as((PtxLaunch){.blocks = 1, .threads = 65}, "").fault, "cannot run");
}

static void shuffles_within_segments(void) {
  Bench bench = run(32, "and.b32 %r1, %t, 24; shl.b32 %r1, 0xff, %r1;"
                        "shfl.sync.up.b32 %r0|%p0, %t, 3, 0x1800, %r1; st.global.u32 [%out], %r0;"
                        "selp.u32 %r0, 1, 0, %p0; st.global.u32 [%out+128], %r0;"
                        "shfl.sync.down.b32 %r0, %t, 3, 0x181f, %r1; st.global.u32 [%out+256], %r0;"
                        "shfl.sync.bfly.b32 %r0, %t, 5, 31, %r1; st.global.u32 [%out+384], %r0;"
                        "shfl.sync.idx.b32 %t, %t, 10, 0x181f, %r1; st.global.u32 [%out+512], %t;");
  for (int lane = 0; lane < 32; lane++) {
    EXPECT_INT(bench.out[lane], lane % 8 < 3 ? lane : lane - 3);
    EXPECT_INT(bench.out[32 + lane], lane % 8 >= 3);
    EXPECT_INT(bench.out[64 + lane], lane % 8 > 4 ? lane : lane + 3);
    EXPECT_INT(bench.out[96 + lane], lane ^ 5);
    EXPECT_INT(bench.out[128 + lane], lane / 8 * 8 + 2);
  }
}

static void votes_among_members(void) {
  Bench bench = run(32, "and.b32 %r1, %t, 24; shl.b32 %r1, 0xff, %r1; setp.lt.u32 %p0, %t, 11;"
                        "vote.sync.ballot.b32 %r0, %p0, %r1; st.global.u32 [%out], %r0;"
                        "vote.sync.any.pred %p1, %p0, %r1; @%p1 st.global.u32 [%out+128], 1;"
                        "vote.sync.all.pred %p1, %p0, %r1; @%p1 st.global.u32 [%out+256], 1;");
  for (int lane = 0; lane < 32; lane++) {
    EXPECT_INT(bench.out[lane], lane < 8 ? 0xff : lane < 16 ? 0x700 : 0);
    EXPECT_INT(bench.out[32 + lane], lane < 16);
    EXPECT_INT(bench.out[64 + lane], lane < 8);
  }
}

// The rare path and the loop stand after the place where they join the rest.
static void lanes_meet_where_paths_join(void) {
  Bench bench = run(32, "mov.u32 %r0, 0;" ODD_LANES "@%p0 bra rare;"
                        "join: st.global.u32 [%out], %r0; ret;"
                        "rare: add.u32 %r0, %r0, 1; setp.ge.u32 %p1, %r0, %t; @%p1 bra join;"
                        "bra rare;");
  for (int lane = 0; lane < 32; lane++)
    EXPECT_INT(bench.out[lane], lane % 2 ? lane : 0);
  EXPECT_INT(bench.counts.stores.requests, 1);
}

static void orders_and_caps_the_grid(void) {
  // Each thread takes the next ticket, and writes its own number there.
  const char *body = "ld.param.u64 %d0, [out]; atom.global.add.u32 %r0, [%d0+4092], 1;"
                     "mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 64, %t;"
                     "mad.wide.u32 %d1, %r0, 4, %d0; st.global.u32 [%d1], %r1;"
                     "mov.u32 %r2, %nctaid.x; st.global.u32 [%d0+4088], %r2;";
  PtxLaunch launch = {.blocks = 1000, .threads = 64, .max_blocks = 6, .seed = 1};
  Bench forward = run_as(launch, body);
  launch.order = PTX_REVERSE;
  Bench reverse = run_as(launch, body);
  launch.order = PTX_SHUFFLED;
  Bench shuffled = run_as(launch, body);
  EXPECT_INT(forward.out[WORDS - 2], 6);
  EXPECT_INT(shuffled.counts.atomics, 384);
  bool has_run[384] = {0};
  for (int i = 0; i < 384; i++) {
    EXPECT_INT(forward.out[i], i);
    EXPECT_INT(reverse.out[i], 383 - i);
    REQUIRE(shuffled.out[i] < 384 && !has_run[shuffled.out[i]]);
    has_run[shuffled.out[i]] = true;
  }
  EXPECT(memcmp(shuffled.out, forward.out, sizeof forward.out) != 0);
  EXPECT(memcmp(shuffled.out, run_as(launch, body).out, sizeof forward.out) == 0);
}

static void counts_sectors(void) {
  PtxCounts counts = run(32, "mad.wide.u32 %d0, %t, 12, %in; ld.global.v4.u32 {%r0, %r1, %r2, %r3},"
                             "[%d0]; ld.global.u8 %r0, [table];"
                             "mad.wide.u32 %d0, %t, 60, %out; st.global.u32 [%d0], 0;")
                         .counts;
  EXPECT(counts.loads.requests == 2 && counts.loads.bytes == 513 && counts.loads.sectors == 17);
  EXPECT(counts.loads.bytes_by_width[0] == 1 && counts.loads.bytes_by_width[4] == 512);
  EXPECT(counts.stores.requests == 1 && counts.stores.bytes == 128 && counts.stores.sectors == 32);
  EXPECT(counts.warp_instructions == 13 && counts.thread_instructions == 13 * 32);
}

static void counts_bank_conflicts(void) {
  static const struct {
    const char *load;
    int stride, wavefronts, ideal;
  } cases[] = {
      {"ld.shared.u8 %r0", 1, 1, 1},
      {"ld.shared.u32 %r0", 0, 1, 1},
      {"ld.shared.u32 %r0", 8, 2, 1},
      {"ld.shared.u32 %r0", 128, 32, 1},
      {"ld.shared.u32 %r0", 132, 1, 1},
      {"ld.shared.u64 %d0", 0, 1, 1},
      {"ld.shared.u64 %d0", 8, 2, 2},
      {"ld.shared.u64 %d0", 16, 4, 2},
      {"ld.shared.v2.u64 {%d0, %d1}", 16, 4, 4},
      {"ld.shared.v2.u64 {%d0, %d1}", 64, 16, 4},
      {"ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r2}", 128, 16, 2},
      {"ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r2}", 80, 2, 2},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *body = arena_format(test_arena(), "mad.lo.u32 %%r1, %%t, %d, %%s; %s, [%%r1];",
                                    cases[i].stride - 4, cases[i].load);
    PtxCounts counts = run(32, body).counts;
    EXPECT_INT(counts.shared_wavefronts, cases[i].wavefronts);
    EXPECT_INT(counts.shared_ideal_wavefronts, cases[i].ideal);
  }
}

static uint16_t small_bf16(int value) {
  uint32_t bits;
  memcpy(&bits, &(float){(float)value}, sizeof bits);
  return (uint16_t)(bits >> 16);
}

// CuTe's layouts for SM80_16x8x16_F32BF16BF16F32_TN. They map a lane and a value to a position in a
// matrix whose first index varies fastest: A is M by K, B is N by K, and C is M by N.
static int in_a(int lane, int value) {
  return lane % 4 * 32 + lane / 4 + value % 2 * 16 + value / 2 % 2 * 8 + value / 4 * 128;
}

static int in_b(int lane, int value) {
  return lane % 4 * 16 + lane / 4 + value % 2 * 8 + value / 2 * 64;
}

static int a_at(int m, int k) {
  return (m * 7 + k * k) % 23 - 11;
}

static int b_at(int k, int n) {
  return (k * 5 + n * n * n + k * n) % 19 - 9;
}

static void expect_twice_the_product(Bench *bench, const char *loads) {
#define OPERANDS "{%r4, %r5, %r6, %r7}, {%r8, %r9}"
#define SUMS "{%r0, %r1, %r2, %r3}"
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 " SUMS "," OPERANDS "," SUMS ";"
  const char *rest = "mov.b32 %r0, 0; mov.b32 %r1, 0; mov.b32 %r2, 0; mov.b32 %r3, 0;" MMA MMA
                     "mad.wide.u32 %d0, %t, 12, %out; st.global.v4.b32 [%d0]," SUMS ";";
  launch_on(bench, (PtxLaunch){.blocks = 1, .threads = 32},
            arena_format(test_arena(), "%s%s", loads, rest));
  EXPECT_STRING(bench->fault, "");
  EXPECT_INT(bench->counts.matrix_products, 2);
  float sums[32][4];
  memcpy(sums, bench->out, sizeof sums);
  for (int i = 0; i < 32 * 4; i++) {
    int position = in_a(i / 4, i % 4), product = 0; // C is laid out as the first half of A
    for (int k = 0; k < 16; k++)
      product += a_at(position % 16, k) * b_at(k, position / 16);
    EXPECT_NEAR(sums[i / 4][i % 4], 2 * product, 0);
  }
}

static void multiplies_fragments_laid_out_as_in_cute(void) {
  uint16_t fragments[2][32][8] = {0};
  for (int lane = 0; lane < 32; lane++)
    for (int value = 0; value < 8; value++) {
      int a = in_a(lane, value), b = in_b(lane, value % 4);
      fragments[0][lane][value] = small_bf16(a_at(a % 16, a / 16));
      fragments[1][lane][value] = small_bf16(b_at(b / 8, b % 8));
    }
  Bench bench = {0};
  memcpy(bench.in, fragments, sizeof fragments);
  expect_twice_the_product(&bench, "mad.wide.u32 %d0, %t, 12, %in;"
                                   "ld.global.v4.b32 {%r4, %r5, %r6, %r7}, [%d0];"
                                   "ld.global.v2.b32 {%r8, %r9}, [%d0+512];");
}

static void multiplies_row_major_matrices_through_shared_memory(void) {
  struct {
    uint16_t a[16][16], b[16][8];
  } matrices;
  for (int k = 0; k < 16; k++)
    for (int i = 0; i < 16; i++) {
      matrices.a[i][k] = small_bf16(a_at(i, k));
      matrices.b[k][i % 8] = small_bf16(b_at(k, i % 8));
    }
  Bench bench = {0};
  memcpy(bench.in, &matrices, sizeof matrices);
  expect_twice_the_product(
      &bench, "mad.wide.u32 %d0, %t, 12, %in; mad.lo.u32 %s, %t, 12, %s;"
              "cp.async.cg.shared.global [%s], [%d0], 16;"
              "cp.async.cg.shared.global [%s+512], [%d0+512], 16; cp.async.wait_all; bar.sync 0;"
              "mov.u32 %r0, shared; and.b32 %r1, %t, 16; add.u32 %r0, %r0, %r1;"
              "and.b32 %r1, %t, 15; mad.lo.u32 %r0, %r1, 32, %r0;"
              "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r4, %r5, %r6, %r7}, [%r0];"
              "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r8, %r9}, [%s+512];");
}

// CuTe's SM80_16x8x32_S32S8S8S32_TN and SM80_16x8x8_F32TF32TF32F32_TN, for words of `run` elements.
static void multiplies_bytes_and_tf32_laid_out_as_in_cute(void) {
  for (int run = 1; run <= 4; run *= 4) {
    uint32_t words[2][32][4] = {0};
    for (int i = 0; i < 32 * 4 * run; i++) {
      int lane = i / (4 * run), word = i / run % 4, part = i % run;
      int a = lane % 4 * 16 * run + lane / 4 + part * 16 + word % 2 * 8 + word / 2 * 64 * run;
      int b = lane % 4 * 8 * run + lane / 4 + part * 8 + word % 2 * 32 * run;
      int values[] = {a_at(a % 16, a / 16), b_at(b / 8, b % 8)};
      for (int side = 0; side < 2; side++)
        words[side][lane][word] |= run == 1 ? (uint32_t)small_bf16(values[side]) << 16
                                            : (uint32_t)(uint8_t)values[side] << 8 * part;
    }
    Bench bench = {0};
    memcpy(bench.in, words, sizeof words);
    launch_on(
        &bench, (PtxLaunch){.blocks = 1, .threads = 32},
        arena_format(
            test_arena(),
            "mad.wide.u32 %%d0, %%t, 12, %%in; ld.global.v4.b32 {%%r4, %%r5, %%r6, %%r7}, [%%d0];"
            "ld.global.v2.b32 {%%r8, %%r9}, [%%d0+512]; mma.sync.aligned.%s %s, %s, {0, 0, 0, 0};"
            "mad.wide.u32 %%d0, %%t, 12, %%out; st.global.v4.b32 [%%d0], %s;",
            run == 1 ? "m16n8k8.row.col.f32.tf32.tf32.f32" : "m16n8k32.row.col.s32.s8.s8.s32", SUMS,
            OPERANDS, SUMS));
    for (int i = 0; i < 32 * 4; i++) {
      int position = in_a(i / 4, i % 4), product = 0;
      for (int k = 0; k < 8 * run; k++)
        product += a_at(position % 16, k) * b_at(k, position / 16);
      EXPECT_INT(bench.out[i], run == 1 ? ((union {
                                             float real;
                                             uint32_t bits;
                                           }){(float)product}
                                               .bits)
                                        : (uint32_t)product);
    }
  }
}

// The second warp waits for the first one's arrivals, and then counts itself.
static void mbarriers_end_their_phases(void) {
  static const struct {
    int count, parity;
    const char *arrival, *fault;
  } cases[] = {{32, 0, "arrive.shared.b64 _, [shared]", ""},
               {33, 1, "arrive.shared.b64 _, [shared]", ""},
               {33, 0, "arrive.shared.b64 _, [shared]", "deadlock"},
               {32, 0, "arrive.expect_tx.shared.b64 _, [shared], 16", "deadlock"},
               {32, 0, "arrive.shared.b64 _, [shared+8]", "no mbarrier"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Bench bench = run_as(
        (PtxLaunch){.blocks = 1, .threads = 64, .order = PTX_REVERSE},
        arena_format(
            test_arena(),
            "setp.eq.u32 %%p0, %%t, 0; @%%p0 mbarrier.init.shared.b64 [shared], %d; bar.sync 0;"
            "setp.lt.u32 %%p0, %%t, 32; @%%p0 mbarrier.%s; @%%p0 ret;"
            "again: mbarrier.try_wait.parity.shared.b64 %%p1, [shared], %d; @!%%p1 bra again; "
            "st.global.u32 [%%out], 1;",
            cases[i].count, cases[i].arrival, cases[i].parity));
    EXPECT_CONTAINS(bench.fault, cases[i].fault);
    EXPECT_INT(bench.out[63], !*cases[i].fault);
  }
}

TEST_MAIN(TEST(reads_a_module), TEST(refuses_what_it_does_not_know), TEST(computes_as_the_isa_says),
          TEST(catches_faults_in_every_order), TEST(shuffles_within_segments),
          TEST(votes_among_members), TEST(lanes_meet_where_paths_join),
          TEST(orders_and_caps_the_grid), TEST(counts_sectors), TEST(counts_bank_conflicts),
          TEST(multiplies_fragments_laid_out_as_in_cute),
          TEST(multiplies_bytes_and_tf32_laid_out_as_in_cute), TEST(mbarriers_end_their_phases),
          TEST(multiplies_row_major_matrices_through_shared_memory))
