// libhone: the part of hone that a program links.
#ifndef HONE_H
#define HONE_H

#ifdef __cplusplus
extern "C" {
#endif

// As "major.minor.patch".
const char *hone_version(void);

#ifdef __cplusplus
}
#endif

#endif
