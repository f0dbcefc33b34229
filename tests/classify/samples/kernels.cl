// expect scale 0000
__kernel void scale(__global float *y, __global const float *x) {
    const int barrier = get_global_id(0);
    y[barrier] = 2 * x[barrier];
}

// expect wide 1001
kernel void wide(global float *y, global const float *x) {
    vstore4(vload4(get_global_id(0), x) * (float4)(2), get_global_id(0), y);
}

// expect sum 2010 LANES=0
// expect sum 2030 LANES=1
__kernel void sum(__global float *out, __global const float *x, __local float *slots) {
    const float own = x[get_global_id(0)];
    slots[get_local_id(0)] = LANES ? sub_group_reduce_add(own) : own;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_group_id(0)] = slots[0] + slots[1];
}

// expect copies 3002
__kernel void copies(__global float *y, __global const float *x) {
    local float tile[64];
    prefetch(x + 64, 64);
    event_t copied = async_work_group_copy(tile, x, 64, 0);
    wait_group_events(1, &copied);
    y[get_local_id(0)] = tile[get_local_id(0)];
}
