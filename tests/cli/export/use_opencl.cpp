#include "tally.h"
#include "user.h"

#include <thread>

static cl_device_id device;

static void use(cl_context context, int n) {
    Tensors t;
    static const Tensors garbage[4];
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * n, t.x, nullptr);
    cl_mem y = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof t.y, t.y, nullptr);
    cl_mem workspace = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, tally_workspace(n), (void *)garbage, nullptr);
    for (int call = 0; call < 20; call++)
        EXPECT(tally_run(FACTOR, x, y, n, workspace, queue) == TALLY_OK);
    EXPECT(tally_run(FACTOR, x, y, 5, workspace, queue) == TALLY_UNSERVED_SIZE);
    EXPECT(tally_run(FACTOR, x, y, n, x, queue) == TALLY_UNSERVED_SIZE);
    EXPECT(tally_run(FACTOR, x, y, n, workspace, nullptr) == CL_INVALID_COMMAND_QUEUE);
    EXPECT(clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof t.y, t.y, 0, nullptr, nullptr) == 0 && t.right(n));
}

int main() {
    cl_platform_id platform;
    EXPECT(!clGetPlatformIDs(1, &platform, nullptr) &&
           !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    // The first calls come at once.
    std::thread first(use, context, 256), second(use, context, 256);
    first.join();
    second.join();
    use(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr), 256);
    use(context, 1024);
}
