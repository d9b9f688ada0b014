/*
 * What PyTorch's kernels read and write. A kernel is taken to touch the tensors of the innermost
 * operator around its launch. It writes those that the schema marks as `(a!)`, and every block that
 * was allocated during the operator; it reads the rest.
 *
 * An operator that enqueues nothing and has pinned tensors has touched them on the host.
 */
#pragma once

#include "common/torch.h"

/* Once, for a release that is known. False if it lacks something. */
bool frs_tensors_start(void *libtorch, struct frs_torch_release release);

/* From RecordFunction's callbacks, which must have asked for inputs. */
void frs_tensors_begin(const void *function, const char *name);
void frs_tensors_end(const void *function);

/* This thread has enqueued an op, or has been given a stream-ordered block by the driver. */
void frs_tensors_note_op(void);
void frs_tensors_note_block(uint64_t address, int64_t bytes);

/* Adds the accesses of a kernel that is launched now. False if they are not known. */
bool frs_tensors_add_accesses(void);
