#include "analysis/output/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    REPLACEMENT = 0xfffd
};

/*
 * Reads one character and steps past it. Not mbrtowc(), which follows the locale of the program
 * that loaded the SQLite extension.
 */
static uint32_t next_character(const unsigned char **cursor)
{
    static const uint32_t lowest[] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = *(*cursor)++;
    if (code < 0x80)
        return code;
    if (code < 0xc2 || code > 0xf4)
        return REPLACEMENT;
    int following = 1 + (code >= 0xe0) + (code >= 0xf0);
    code &= 0x3fU >> following;
    for (int i = 0; i < following; i++) {
        if ((**cursor & 0xc0) != 0x80)
            return REPLACEMENT;
        code = code << 6 | (*(*cursor)++ & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < lowest[following] || code > 0x10ffff || is_surrogate ? REPLACEMENT : code;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

static bool is_one_of(uint32_t code, const char *set)
{
    return code > 0 && code < 0x80 && strchr(set, (int)code);
}

/* The bidirectional controls, and the line and paragraph separators. */
static bool moves_text(uint32_t code)
{
    return code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* White space and characters of no width, which a CI runner may pass over. */
static bool is_blank(uint32_t code)
{
    return code <= ' ' || code == 0xa0 || code == 0xad || code == 0x1680 || code == 0x180e ||
           (code >= 0x2000 && code <= 0x200d) || code == 0x202f ||
           (code >= 0x205f && code <= 0x2064) || code == 0x3000 || code == 0xfeff;
}

/*
 * GitHub Actions obeys "::error::" at the start of a line, which any text may be, and "##[error]"
 * anywhere in it. So do Azure Pipelines with "##vso[" and TeamCity with "##teamcity[".
 */
static bool starts_log_command(const char *text, bool may_start_line)
{
    /* A lone colon could be followed by one of ours. */
    if (text[0] == ':')
        return may_start_line && (text[1] == ':' || !text[1]);
    return text[0] == '#' && text[1] == '#' &&
           text[2 + strspn(text + 2, "abcdefghijklmnopqrstuvwxyz")] == '[';
}

/* Writes an ASCII character in another form. */
static void write_disguised(FILE *out, enum frs_text_style style, uint32_t code)
{
    if (style == FRS_TEXT_JSON)
        fprintf(out, "\\u%04x", code);
    else if (style == FRS_TEXT_XML)
        fprintf(out, "&#%u;", code);
    else if (style == FRS_TEXT_MARKDOWN)
        fprintf(out, "\\%c", (int)code);
    else
        fprintf(out, "\\x%02x", code);
}

/* Returns false if the character stands for itself. */
static bool write_escape(FILE *out, enum frs_text_style style, uint32_t code)
{
    if ((code >= 'a' && code <= 'z') || (code >= '0' && code <= '9'))
        return false;
    if ((style == FRS_TEXT_JSON && is_control(code)) ||
        (style != FRS_TEXT_PLAIN && moves_text(code)))
        fprintf(out, "\\u%04x", code);
    else if ((style == FRS_TEXT_JSON && is_one_of(code, "\"\\")) ||
             (style == FRS_TEXT_MARKDOWN && is_one_of(code, "\\`*_[]<>|#~&!$@")))
        fprintf(out, "\\%c", (int)code);
    else if (style == FRS_TEXT_CSV && code == '"')
        fputs("\"\"", out);
    else if (style == FRS_TEXT_XML && is_one_of(code, "<>&\"'\n\t"))
        fprintf(out, "&#%u;", code);
    else if (is_control(code) && style != FRS_TEXT_PLAIN &&
             !(style == FRS_TEXT_CSV && is_one_of(code, "\n\r\t")))
        fprintf(out, "\\x%02x", code);
    else if (code == REPLACEMENT || (style == FRS_TEXT_XML && (code == 0xfffe || code == 0xffff)))
        fputs("\xef\xbf\xbd", out);
    else
        return false;
    return true;
}

void frs_text_write(FILE *out, enum frs_text_style style, const char *text)
{
    if (!text) {
        fputs(style == FRS_TEXT_JSON ? "null" : "", out);
        return;
    }
    /* An empty field is quoted to tell it from NULL. */
    bool quoted = style == FRS_TEXT_JSON ||
                  (style == FRS_TEXT_CSV && (!*text || strpbrk(text, ",;\"\r\n\t")));
    if (quoted)
        putc_unlocked('"', out);
    if (style == FRS_TEXT_CSV && is_one_of((unsigned char)text[strspn(text, " ")], "=+-@\t\r\n"))
        putc('\'', out);
    bool may_start_line = !quoted;
    for (const unsigned char *cursor = (const unsigned char *)text; *cursor;) {
        const unsigned char *start = cursor;
        uint32_t code = next_character(&cursor);
        if (style != FRS_TEXT_PLAIN && starts_log_command((const char *)start, may_start_line)) {
            write_disguised(out, style, code);
        } else if (!write_escape(out, style, code)) {
            while (start < cursor)
                putc_unlocked(*start++, out);
        }
        may_start_line = (may_start_line && is_blank(code)) ||
                         (style == FRS_TEXT_CSV && (code == '\n' || code == '\r'));
    }
    if (quoted)
        putc_unlocked('"', out);
}

char *frs_text_escape(enum frs_text_style style, const char *text)
{
    char *escaped = NULL;
    size_t size;
    FILE *out = open_memstream(&escaped, &size);
    if (!out)
        return NULL;
    frs_text_write(out, style, text);
    if (fclose(out) == 0)
        return escaped;
    free(escaped);
    return NULL;
}

bool frs_text_is_ascii(const char *text, size_t size)
{
    uint64_t bits = 0, word;
    for (; size >= sizeof word; text += sizeof word, size -= sizeof word) {
        memcpy(&word, text, sizeof word);
        bits |= word;
    }
    while (size--)
        bits |= (unsigned char)*text++;
    return !(bits & UINT64_C(0x8080808080808080));
}
