/* What we refuse to go past. docs/inputs.md lists these for users. */
#pragma once

#define MAX_CPUS 8192 /* the largest NR_CPUS of any kernel */
#define MAX_BUFFERS 1024
#define MIN_PAGE_SIZE 4096U
#define MAX_PAGE_SIZE (1U << 20) /* the kernel counts a page's bytes in 20 bits */
#define MAX_FORMAT_SIZE (1U << 20)
#define MAX_FORMATS 65536  /* an ID has 16 bits */
#define MAX_EVENT_NAME 255 /* and of a system: each is the name of a folder in tracefs */
#define MAX_FIELDS 1024
#define MAX_SECTION_SIZE (256U << 20) /* a side file, or a section of a trace.dat */
#define MAX_CHUNK_SIZE (16U << 20)    /* compressed pages in a trace.dat, unpacked */
#define MAX_EXPRESSION_DEPTH 512
#define MAX_COMPILE_COST (16U << 20) /* of one event: bytes of memory, or steps of a search */
#define MAX_PRINTF_WIDTH 32768       /* the kernel's own limit on a precision */
#define MAX_LINE_SIZE (8U << 20)
#define MAX_CONTEXT 1000000 /* records before each selected one */
#define MAX_THREADS 256
#define MAX_DEFAULT_THREADS 16 /* more would only wait for the merge */
