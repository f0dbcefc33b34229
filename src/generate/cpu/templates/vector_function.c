// Some of a pipeline's steps, at one position.

//@ function
INLINE $type $name($size_parameters, const Tensors *t, $parameters) {
    $row;
    const i64 column = $column;
    $steps;
}

//@ row
struct {
    $fields;
} now = {.row_0 = $row, .level_2 = $level}, *row = &now;
