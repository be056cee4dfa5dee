; The source of loader.o, which has each kind of section and relocation that the loader handles:
;   anyjit._compiler._llvm.host_code([text], "x86-64", True, "binary")

@table = internal constant [2 x ptr] [ptr @half, ptr @cbrt]

declare double @cbrt(double)
declare double @log2(double)
declare i32 @anyjit_poll(ptr)

define internal double @half(double %x) noinline {
  %y = fmul double %x, 0.5
  ret double %y
}

define i32 @anyjit_entry(ptr %call, ptr %arguments, ptr %results) {
  %choice = load i64, ptr %arguments
  %slot = getelementptr ptr, ptr @table, i64 %choice
  %function = load ptr, ptr %slot
  %chosen = call double %function(double 512.0)
  %power = call double @log2(double %chosen)
  store double %power, ptr %results
  %second = getelementptr i64, ptr %results, i64 1
  store ptr @log2, ptr %second
  %status = call i32 @anyjit_poll(ptr %call)
  ret i32 %status
}
