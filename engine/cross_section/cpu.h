/* Cross-sections in plain C and on CPUs, where one thread does a whole time. */
#ifndef TR_CROSS_SECTION_CPU_H
#define TR_CROSS_SECTION_CPU_H

#include "engine/cross_section/times.h"

/* The jobs are all `ranks`, or else all aggregates. */
bool tr_cross_on_cpu(const tr_times *times, tr_buffer *columns, const tr_job_list *list, bool ranks,
                     tr_buffer *scratch, tr_error *err);

#endif
