kernel void saxpy(global const float* restrict x, global float* restrict y) {
  size_t i = get_global_id(0);
  y[i] += 2.5f * x[i];
}

// For a CPU: each work-item takes a stretch of its own, sixteen lanes at a time.
kernel void total_by_stretches(global const float16* x, global float* parts, int each) {
  float16 sum = 0;
  x += get_global_id(0) * each;
  for (int i = 0; i < each; i++) sum += x[i];
  float4 quarter = sum.lo.lo + sum.lo.hi + sum.hi.lo + sum.hi.hi;
  parts[get_global_id(0)] = quarter.x + quarter.y + quarter.z + quarter.w;
}

// For a GPU, and for the last step: neighbours read neighbours, and a tree adds up each group.
kernel void total_by_groups(global const float* x, global float* parts, int count) {
  local float shared[256];
  int me = get_local_id(0);
  float sum = 0;
  for (int i = get_global_id(0); i < count; i += get_global_size(0)) sum += x[i];
  shared[me] = sum;
  for (int step = 128; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < step) shared[me] += shared[me + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me == 0) parts[get_group_id(0)] = shared[0];
}

kernel void stencil(global const float* restrict a, global float* restrict b, long width) {
  long at = (get_global_id(1) + 1) * width + get_global_id(0) + 1;
  b[at] = 0.2f * (a[at] + a[at - width] + a[at + width] + a[at - 1] + a[at + 1]);
}

float normal_cdf(float d) {
  float k = 1 / (1 + 0.2316419f * fabs(d));
  float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.3989422804f * exp(-0.5f * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

kernel void options(global const float* spot, global const float* strike, global const float* years, global float* call) {
  size_t i = get_global_id(0);
  float spread = 0.3f * sqrt(years[i]);
  float d = (log(spot[i] / strike[i]) + 0.065f * years[i]) / spread;
  call[i] = spot[i] * normal_cdf(d) - strike[i] * exp(-0.02f * years[i]) * normal_cdf(d - spread);
}

// Tiles of 64 by 64 through local memory, with 4 by 4 results for each work-item.
kernel void product(global const float* a, global const float* b, global float* c, int n) {
  local float rows[64][16], columns[16][64];
  int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 64, top = get_group_id(1) * 64;
  float sums[4][4] = {{0}};
  for (int first = 0; first < n; first += 16) {
#pragma unroll
    for (int e = 0; e < 4; e++) {
      rows[y + 16 * e][x] = a[(top + y + 16 * e) * n + first + x];
      columns[y][x + 16 * e] = b[(first + y) * n + left + x + 16 * e];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) {
#pragma unroll
      for (int e = 0; e < 16; e++) sums[e / 4][e % 4] += rows[y + e / 4 * 16][k] * columns[k][x + e % 4 * 16];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#pragma unroll
  for (int e = 0; e < 16; e++) c[(top + y + e / 4 * 16) * n + left + x + e % 4 * 16] = sums[e / 4][e % 4];
}
