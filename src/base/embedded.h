// Source files that the build embeds: kernel templates, SQL, data.
#ifndef HONE_BASE_EMBEDDED_H
#define HONE_BASE_EMBEDDED_H

// By file name, without its folder. The name must be one that the build embeds.
const char *embedded_text(const char *name) __attribute__((returns_nonnull));

#endif
