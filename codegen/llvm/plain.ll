; What a plain module has in place of runtime/runtime.h: one target and one thread. LLVM
; inlines these, and then folds the dispatch and the launches away.

%context = type { i64, i32, ptr, ptr, ptr, i64 } ; a kiln_context, up to its workspace_size

declare noalias ptr @malloc(i64)
declare void @free(ptr)

define internal i32 @kiln_rt1_cpu_level() alwaysinline {
  ret i32 2147483647
}

define internal i64 @kiln_rt1_workers(ptr %context) alwaysinline {
  ret i64 1
}

define internal i32 @kiln_rt1_load_weights() alwaysinline {
  ret i32 0
}

define internal i32 @kiln_rt1_launch(ptr %context, ptr %task, ptr %arguments, i64 %count, i64 %work,
                                     ptr %scratch, i64 %scratch_size) alwaysinline {
  %has_items = icmp sgt i64 %count, 0
  br i1 %has_items, label %run, label %skip
run:
  %status = call i32 %task(ptr %arguments, i64 0, i64 %count, ptr %scratch)
  ret i32 %status
skip:
  ret i32 0
}

define internal ptr @workspace_of(ptr %context) alwaysinline {
  %is_null = icmp eq ptr %context, null
  br i1 %is_null, label %none, label %sized
sized:
  %size = load i64, ptr %context
  %is_short = icmp ult i64 %size, 48
  br i1 %is_short, label %none, label %whole
whole:
  %field = getelementptr %context, ptr %context, i32 0, i32 4
  %workspace = load ptr, ptr %field
  ret ptr %workspace
none:
  ret ptr null
}

; The next multiple of 64 above an address.
define internal ptr @round_up(ptr %start) alwaysinline {
  %address = ptrtoint ptr %start to i64
  %excess = and i64 %address, 63
  %gap = sub i64 64, %excess
  %rounded = getelementptr i8, ptr %start, i64 %gap
  ret ptr %rounded
}

; A block of its own has malloc's pointer just before it.
define internal i32 @kiln_rt1_acquire(ptr %context, i64 %size, ptr %memory) alwaysinline {
  store ptr null, ptr %memory
  %is_needed = icmp sgt i64 %size, 0
  br i1 %is_needed, label %needed, label %unneeded
unneeded:
  %is_negative = icmp slt i64 %size, 0
  %ok_or_bad_size = zext i1 %is_negative to i32
  ret i32 %ok_or_bad_size
needed:
  %padded = add i64 %size, 64
  %workspace = call ptr @workspace_of(ptr %context)
  %is_own = icmp eq ptr %workspace, null
  br i1 %is_own, label %own, label %given
given:
  %field = getelementptr %context, ptr %context, i32 0, i32 5
  %room = load i64, ptr %field
  %is_small = icmp ult i64 %room, %padded
  %start = call ptr @round_up(ptr %workspace)
  store ptr %start, ptr %memory
  %small_workspace_or_ok = select i1 %is_small, i32 5, i32 0
  ret i32 %small_workspace_or_ok
own:
  %block = call ptr @malloc(i64 %padded)
  %has_failed = icmp eq ptr %block, null
  br i1 %has_failed, label %out_of_memory, label %allocated
allocated:
  %inside = call ptr @round_up(ptr %block)
  %before = getelementptr ptr, ptr %inside, i64 -1
  store ptr %block, ptr %before
  store ptr %inside, ptr %memory
  ret i32 0
out_of_memory:
  ret i32 6
}

define internal void @kiln_rt1_release(ptr %context, ptr %memory) alwaysinline {
  %workspace = call ptr @workspace_of(ptr %context)
  %is_own = icmp eq ptr %workspace, null
  %is_block = icmp ne ptr %memory, null
  %must_free = and i1 %is_own, %is_block
  br i1 %must_free, label %own, label %done
own:
  %before = getelementptr ptr, ptr %memory, i64 -1
  %block = load ptr, ptr %before
  call void @free(ptr %block)
  br label %done
done:
  ret void
}
