#include "analysis/page/html.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "analysis/output/text.h"
#include "analysis/page/style.h"

/* Names are unbounded, and a page is not. */
struct line {
    char text[8192];
};

static void write_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    frs_text_write(out, FRS_TEXT_XML, text);
    fprintf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

void frs_html_element(FILE *out, const char *tag, const char *format, ...)
{
    struct line line;
    va_list args;
    va_start(args, format);
    vsnprintf(line.text, sizeof line.text, format, args);
    va_end(args);
    write_element(out, tag, line.text);
}

void frs_html_begin(FILE *out, const char *format, ...)
{
    struct line title;
    va_list args;
    va_start(args, format);
    vsnprintf(title.text, sizeof title.text, format, args);
    va_end(args);
    /* Without an icon, a browser asks the server for one. */
    fputs("<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
          "<meta http-equiv='Content-Security-Policy' "
          "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
          "<meta name='viewport' content='width=device-width'>\n<link rel='icon' href='data:,'>\n"
          "<style>\n" FRS_PAGE_STYLE "</style>\n",
          out);
    write_element(out, "title", title.text);
    fputs("</head>\n<body>\n", out);
    write_element(out, "p class='note'", title.text);
}

void frs_html_end(FILE *out)
{
    fputs("</body>\n</html>\n", out);
}

void frs_html_bar(FILE *out, const char *colour, double share, const char *tooltip)
{
    fprintf(out, "<span class='bar' style='background:%s;width:%.2f%%' title='", colour,
            100 * fmin(fmax(share, 0), 1));
    frs_text_write(out, FRS_TEXT_XML, tooltip);
    fputs("'></span>", out);
}

void frs_html_key(FILE *out, const char *colour, const char *name)
{
    fprintf(out, "<span class='label'><span class='key' style='background:%s'></span>", colour);
    frs_text_write(out, FRS_TEXT_XML, name);
    fputs("</span>\n", out);
}
