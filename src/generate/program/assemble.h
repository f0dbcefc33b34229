// Writes a program as a kernel, which is then judged and exported like any other.
#ifndef HONE_GENERATE_PROGRAM_ASSEMBLE_H
#define HONE_GENERATE_PROGRAM_ASSEMBLE_H

#include "generate/program/driver.h"

typedef enum {
    ASSEMBLY_TUNABLE, // one file, with the parameters of the pieces that take most of the time
    ASSEMBLY_CHOSEN,  // one file, with each piece as it is chosen
    ASSEMBLY_LINKED,  // for C: the file only declares the pieces, which are compiled apart and so cached apart
} AssemblyKind;

// The source of one object file.
typedef struct {
    const char *source;
    Strings flags;
} ObjectSource;

typedef struct {
    const char *source;
    const char *stepped_source;  // with a launch for each call, and so with no chains; it may be `source`
    Driver driver;               // of that
    const ObjectSource *objects; // where it is linked, one for each piece
    int object_count;
} Assembly;

bool program_assemble(Arena *arena, const Program *program, AssemblyKind kind, Assembly *assembly, Error *error);

#endif
