// What the programs that use exports of tally.yaml share. They are C++, and the exports C.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

enum { MOST = 1024, FACTOR = 3 };

struct Tensors {
    alignas(256) float x[MOST], y[MOST];

    Tensors() {
        for (int i = 0; i < MOST; i++)
            x[i] = y[i] = (float)i;
    }

    bool right(int n) const {
        for (int i = 0; i < MOST; i++)
            if (y[i] != (i < n ? FACTOR * x[n - 1 - i] + 0.5f : x[i]))
                return false;
        return true;
    }
};
