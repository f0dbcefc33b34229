#include "report/table.h"

// In characters, not bytes.
static int width_of(const char *cell) {
    int width = 0;
    for (; cell && *cell; cell++)
        width += (*cell & 0xc0) != 0x80;
    return width;
}

void table_write(const Table *table, Text *text) {
    const int columns = (int)strlen(table->alignment);
    int widths[MOST_COLUMNS] = {0};
    for (int row = 0; row < table->count; row++)
        for (int column = 0; column < columns; column++)
            widths[column] = MAX(widths[column], width_of(table->rows[row].cells[column]));
    for (int row = 0; row < table->count; row++) {
        int owed = 0;
        for (int column = 0; column < columns; column++) {
            const char *cell = table->rows[row].cells[column];
            const int slack = widths[column] - width_of(cell), before = table->alignment[column] == 'r' ? slack : 0;
            owed += 2 + before;
            if (cell && *cell) {
                text_format(text, "%*s%s", owed, "", cell);
                owed = 0;
            }
            owed += slack - before;
        }
        text_add(text, "\n");
    }
}
