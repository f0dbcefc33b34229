#include <sycl/sycl.hpp>

// expect add 0000
void add(sycl::queue &jobs, const float *x, float *y, size_t n) {
    jobs.parallel_for(sycl::range<1>(n), [=](sycl::id<1> i) { y[i] += x[i]; }).wait();
}

// expect tiled 2310
void tiled(sycl::queue &jobs, sycl::buffer<float, 2> &first, sycl::buffer<float, 2> &second, float *c, int n) {
    jobs.submit([&](sycl::handler &job) {
        sycl::accessor a(first, job, sycl::read_only);
        auto b = second.get_access<sycl::access::mode::read>(job);
        sycl::local_accessor<float, 2> left({16, 16}, job), right({16, 16}, job);
        job.parallel_for<class Tiled>(sycl::nd_range<2>({n, n}, {16, 16}), [=](sycl::nd_item<2> own) {
            const int y = own.get_local_id(0), x = own.get_local_id(1);
            float total = 0;
            for (int start = 0; start < n; start += 16) {
                left[y][x] = a[own.get_global_id(0)][start + x];
                right[y][x] = b[start + y][own.get_global_id(1)];
                own.barrier();
                for (int k = 0; k < 16; k++)
                    total += left[y][k] * right[k][x];
                sycl::group_barrier(own.get_group());
            }
            c[own.get_global_id(0) * n + own.get_global_id(1)] = total;
        });
    });
}

// expect total_of 0010 NARROW=0
// expect total_of 0020 NARROW=1
void total_of(sycl::queue &jobs, const float *x, float *y, sycl::nd_range<1> shape) {
    jobs.parallel_for(shape, [=](sycl::nd_item<1> own) [[sycl::reqd_sub_group_size(16)]] {
        if constexpr (NARROW)
            y[0] = sycl::reduce_over_group(own.get_sub_group(), x[own.get_global_id(0)], sycl::plus<>());
        else
            y[0] = sycl::reduce_over_group(own.get_group(), x[own.get_global_id(0)], sycl::plus<>());
    });
}

// expect explicitly 1001 UNIT=0
// expect explicitly 1002 UNIT=1
// expect explicitly 1323 UNIT=2
void explicitly(sycl::queue &jobs, const float *x, float *y) {
    using namespace sycl::ext::intel::esimd;
    jobs.parallel_for(sycl::range<1>(8), [=](sycl::id<1> i) SYCL_ESIMD_KERNEL {
        simd<float, 16> v;
        v.copy_from(x + i * 16);
        if (UNIT == 1)
            v = gather<float, 16>(x, simd<unsigned, 16>(0, 8));
        if (UNIT == 2)
            v = xmx::dpas<8, 1, float>(v, v, v);
        block_store(y + i * 16, v + v);
    });
}
