// The micro-benchmarks of opencl_costs.py. Each section is built alone.

#define LINE 16  // ints in a cache line
#define ID ((int)get_global_id(0))

#ifdef CORE
kernel void work(global float *out, int rounds) {
    float x = out[ID * LINE];
    for (int i = 0; i < rounds; i++) x = 0.5f * x + 1;
    out[ID * LINE] = x;
}

// By ticket, so that it ends even if the groups do not all run at once.
kernel void barriers(volatile global int *state, int count) {
    int groups = get_global_size(0);
    for (int ticket; (ticket = atomic_inc(state)) < count * groups;) {
        while (state[LINE] < ticket / groups * groups) {}
        atomic_inc(state + LINE);
    }
}

// Neighbouring jobs go to different workers, so their results share cache lines. That counts too.
kernel void dequeues(volatile global int *next, int count) {
    for (int job; (job = atomic_inc(next)) < count;) next[LINE + job] = job;
}

// The first pass of a reduction and of a scan, against which the work-group functions are timed.
kernel void reduce_pass(global const int *in, global int *out) {
    out[ID] = min(in[2 * ID], in[2 * ID + 1]);
}

kernel void scan_pass(global const int *in, global int *out) {
    out[ID] = in[ID] + (ID ? in[ID - 1] : 0);
}
#endif

#ifdef WORK_GROUP
kernel void reduce_group(global const int *in, global int *out) {
    int least = work_group_reduce_min(min(in[2 * ID], in[2 * ID + 1]));
    if (get_local_id(0) == 0) out[get_group_id(0)] = least;
}

kernel void scan_group(global const int *in, global int *out) {
    out[ID] = work_group_scan_exclusive_add(in[ID]);
}
#endif

#ifdef ATOMICS
// It gives up if the host stays silent, so that it cannot hang the device.
kernel void echo(global atomic_int *mail, int count) {
    for (int n = 1; n <= count; n++) {
        for (int tries = 0; atomic_load_explicit(mail, memory_order_acquire,
                                                 memory_scope_all_svm_devices) < n;)
            if (++tries == 1 << 28) return;
        atomic_store_explicit(mail + LINE, n, memory_order_release, memory_scope_all_svm_devices);
    }
}
#endif

#ifdef ENQUEUE
void link(int left) {
    if (ID == 0 && left > 1)
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL,
                       ndrange_1D(get_global_size(0), 1), ^{ link(left - 1); });
}

kernel void chain_enqueuing(int count) { link(count); }
#endif
