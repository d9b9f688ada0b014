#include "tools/replay/what_ifs.h"

int frs_args_what_if(const struct frs_args *args, struct frs_what_if *what_if)
{
    int err = 0;
    for (size_t i = 0; i < args->given_count; i++) {
        const struct frs_given_option *given = &args->given[i];
        for (enum frs_change_kind kind = 0; !err && kind < FRS_CHANGE_KINDS; kind++) {
            const char *option = frs_change_types[kind].option;
            if (option && strcmp(option, given->option->name) == 0)
                err = frs_what_if_add(what_if, kind,
                                      given->value && *given->value ? given->value : NULL);
        }
    }
    return err;
}
