#include "other.h"
#include "tally.h"
#include "user.h"

#include <initializer_list>

int main() {
    alignas(TALLY_ALIGNMENT) static char workspace[1 << 16];
    for (int n : {256, 1024}) {
        Tensors first, second;
        EXPECT(tally_workspace(n) == 64 + 4 * (size_t)n && other_workspace(n) <= sizeof workspace);
        memset(workspace, 0x55, sizeof workspace);
        EXPECT(tally_run(FACTOR, first.x, first.y, n, workspace) == TALLY_OK && first.right(n));
        EXPECT(other_run(FACTOR, second.x, second.y, n, workspace) == OTHER_OK && second.right(n));
    }
    Tensors t;
    EXPECT(tally_workspace(255) == 0 && tally_run(FACTOR, t.x, t.y, 255, workspace) == TALLY_UNSERVED_SIZE);
    EXPECT(tally_run(FACTOR, t.x + 4, t.y, 256, workspace) == TALLY_UNSERVED_ALIGNMENT);
    EXPECT(tally_run(FACTOR, t.x, t.y, 256, workspace + 32) == TALLY_UNSERVED_ALIGNMENT);
    EXPECT(tally_run(FACTOR, t.x, t.y, 256, nullptr) == TALLY_UNSERVED_ALIGNMENT);
    EXPECT(t.right(0));
}
