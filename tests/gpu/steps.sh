# What a part is written in. It runs in its own empty folder, with $here naming the folder that holds `run`.

# report STATUS TEXT adds a line to the summary.
report() {
    printf '  %-9s%s\n' "$1" "$2" | tee -a "$folder/lines"
}

# pick FULL SMALL prints the first for a GPU, and the second for the stand-in.
pick() {
    if [ -n "$stand_in" ]; then echo "$2"; else echo "$1"; fi
}

# field FILE AFTER KEY prints a value from hone's JSON: that of the first KEY after a line that holds AFTER.
field() {
    awk -v after="$2" -v key="\"$3\":" 'index($0, after) { found = 1 }
        found && $1 == key { sub(/^[^:]*: "?/, ""); sub(/"?,?$/, ""); print; exit }' "$1"
}

# attempt NAME COMMAND... keeps the command's output in NAME.out and NAME.log. It reports only a failure.
attempt() {
    attempted=$1
    shift
    status=0
    timeout --foreground --kill-after=10 "$limit" "$@" >"$attempted.out" 2>"$attempted.log" </dev/null || status=$?
    case $status in
    0) return 0 ;;
    77) report skipped "$attempted: $(sed -n '$s/^skipped: //p' "$attempted.log")" && return 1 ;;
    124 | 137) report FAILED "$attempted was stopped after $limit s, or ran out of memory" ;;
    *) report FAILED "$attempted ended with status $status; see parts/${folder##*/}/$attempted.log and .out" ;;
    esac
    { grep -m 3 '"\(error\|detail\)": "[^"]' "$attempted.out" || tail -n 6 "$attempted.out"; tail -n 12 "$attempted.log"; } |
        cut -c 1-300 | sed 's/^/             | /' | tee -a "$folder/lines"
    return 1
}

# step NAME COMMAND... passes if the command does. The part goes on either way.
step() {
    if attempt "$@"; then report ok "$1"; fi
}

# unit_tests PROGRAM [PATTERN] runs the tests of a `*_on_device` program, or those whose names match.
unit_tests() {
    title=$1${2:+-$(echo "$2" | tr -d '*')}
    attempt "$title" "$here/test_$1_on_device" ${2:+"$2"} || return 0
    count=$(cat "$title.out" "$title.log" | sed -n 's/^\[  PASSED  \] \([1-9][0-9]*\) .*/\1/p')
    if [ -n "$count" ]; then report ok "$title: $count test(s)"; else report FAILED "$title ran no test"; fi
}

# search NAME TASK SECONDS [OPTION...] optimizes into the folder NAME, and sets $fraction to the winner's share of the
# speed of light. It fails unless every candidate was correct, since a search would hide a generator's faults.
search() {
    searched=$1 task=$2 budget=$(pick "--budget $3s" "--evals 3")
    shift 3
    attempt "$searched" "$HONE" optimize "$task" $budget "$@" --device cuda:0 --out "$searched" --no-tunings --json --quiet ||
        return 1
    rejected=$(sed -n '/"outcomes": {/,/}/p' "$searched.out" | grep '": [1-9]' | grep -v '"correct"' | tr -d '",\n' | tr -s ' ')
    if [ -n "$rejected" ]; then
        report FAILED "$searched: candidates were rejected,$rejected; see first_failure in parts/${folder##*/}/$searched.out"
        return 1
    fi
    fraction=$(field "$searched.out" '"winner"' sol_fraction)
    report ok "$(awk -v us="$(field "$searched.out" '"winner"' time_us)" -v fraction="$fraction" \
        -v start="$searched: $(field "$searched.out" '"winner"' name)" \
        'BEGIN { printf "%s, %.1f us", start, us; if (fraction + 0) printf ", %.0f%% of the speed of light", 100 * fraction }')"
}

# optimize NAME TASK SECONDS [OPTION...] is a search as a step.
optimize() {
    search "$@" || true
}

# target TEXT VALUE GOAL says whether a figure reaches its goal. A miss does not fail the part.
target() {
    case $2 in
    '' | null | *[!0-9.e+-]*) report skipped "$1 was not measured" ;;
    *)
        reached=$(awk -v value="$2" -v goal="$3" 'BEGIN { print (value + 0 >= goal + 0 ? "met" : "MISSED") }')
        report "$(pick "$reached" unjudged)" "$1: $(awk -v value="$2" 'BEGIN { printf "%.3f", value }'); the goal is $3"
        ;;
    esac
}

# core TASK SECONDS SMALL_SIZES searches a task of the suite `core`.
core() {
    search "$1" "$here/suites/core/$1.yaml" "$2" $(pick "" "$(printf -- '--size %s ' $3)")
}

# near_light TASK SECONDS SMALL_SIZES is that with the target for large row pipelines and scans.
near_light() {
    if core "$@"; then target "$1, of the speed of light" "$fraction" 0.85; fi
}

# beside LIBRARY NAME GOAL [OPTION...] times the winner of the search NAME in turn with tests/gpu/peers/LIBRARY.yaml.
beside() {
    library=$1 searched=$2 goal=$3
    shift 3
    [ -e "$searched/winner.cu" ] || return 0
    attempt "$searched-$library" "$HONE" bench "$here/tests/gpu/peers/$library.yaml" "$searched/winner.cu" "$@" \
        --device cuda:0 --json --quiet || grep -q '"pairing"' "$searched-$library.out" || return 0
    target "$searched, speedup over $library" "$(field "$searched-$library.out" '"pairing"' speedup)" "$goal"
}

# The same for a library that is called through PyTorch.
beside_in_pytorch() {
    if [ -n "$stand_in" ]; then
        report skipped "$2 beside $1, since PyTorch cannot use the stand-in"
    else
        need_pytorch
        beside "$@"
    fi
}

# These end the part as skipped where something is missing. `has` only says so, and is false.
has() {
    case $1 in
    nvcc) [ -x "${CUDA_HOME-}/bin/nvcc" ] || command -v nvcc >/dev/null ;;
    *.h | *.cuh) [ -e "${CUDA_HOME-}/include/$1" ] || [ -e "${CUDA_HOME-}/include/cccl/$1" ] || [ -e "/usr/include/$1" ] ;;
    sm_*) [ "$(echo "$architecture" | tr -dc 0-9)" -ge "${1#sm_}" ] ;;
    *) command -v "$1" >/dev/null ;;
    esac && return 0
    report skipped "${2:-it} needs $1, which this machine lacks"
    return 1
}

need() {
    for needed; do
        has "$needed" || exit 0
    done
}

# Sets $python, and $torch_device to where PyTorch's tensors go. PyTorch cannot use the stand-in, so there it is the CPU.
need_pytorch() {
    python=${HONE_PYTHON:-python3} torch_device=$(pick cuda cpu)
    need "$python"
    if ! "$python" -c "import torch; assert '$torch_device' == 'cpu' or torch.cuda.is_available(), 'it sees no GPU'" 2>torch.log; then
        report skipped "it needs PyTorch for CUDA in $python, or in the Python that HONE_PYTHON names: $(tail -n 1 torch.log)"
        exit 0
    fi
    python=$("$python" -c 'import sys; print(sys.executable)')
    export HONE_PYTHON="$python"
    [ -z "$stand_in" ] || report note "PyTorch cannot use the stand-in, so this part runs on the CPU"
}

# beside_pytorch TASK... times the winners of these tasks of `core` in turn with eager PyTorch, torch.compile and the
# libraries. The parts that call it share their results, so the last one's target is over all of them.
beside_pytorch() {
    need_pytorch
    peers=$here/benchmarks/peers.py kept=$results/peers
    attempt tasks "$python" "$peers" --list --device cuda "$@" || return 0
    [ -z "$stand_in" ] || set -- cpu-mini/softmax-f32-256x1024
    attempt peers "$python" "$peers" "$@" --device "$torch_device" --budget "$(pick 5s 1s)" --seconds 1 --results "$kept" ||
        return 0
    sed -n 's/^\(.* us by .*\)/\1/p' peers.log | while read -r line; do report ok "$line"; done
    "$python" "$peers" --finished "$(pick core cpu-mini)" --device "$torch_device" --budget "$(pick 5s 1s)" --results "$kept" \
        >"$results/peers.md" 2>finished.log
    set -- $(sed -n 's/.* \([0-9.]*\)x torch.compile.*/\1/p' finished.log |
        awk '{ sum += log($1) } END { print NR, NR ? exp(sum / NR) : "null" }')
    target "speedup over torch.compile, as the geometric mean of the $1 task(s) so far" "$2" 1.15
}

# The driver's library as the loader finds it. The linker's -lcuda would not look in LD_LIBRARY_PATH.
driver_library() (
    IFS=:
    for place in $LD_LIBRARY_PATH; do
        [ ! -e "$place/libcuda.so.1" ] || { echo "$place/libcuda.so.1" && exit; }
    done
    PATH=$PATH:/sbin:/usr/sbin ldconfig -p | awk '$1 == "libcuda.so.1" && /64/ { print $NF; exit }'
)

# exported NAME PROGRAM [FLAG...] -- OPERAND... exports NAME, and builds and runs a C++ program that uses it.
exported() {
    name=$1 program=$2 flags=''
    shift 2
    while [ "$1" != -- ]; do
        flags="$flags $1"
        shift
    done
    shift
    attempt "$name-export" "$HONE" export "$@" --device cuda:0 --name "$name" --out . $(pick "" "--pattern tiny") &&
        attempt "$name-compile" cc -O2 -c "$name.c" &&
        attempt "$name-link" c++ -I. -I"$here/tests/cli/export" -I"${CUDA_HOME-/usr}/include" $flags "$program" "$name.o" \
            "$(driver_library)" -pthread -ldl -o "$name" || return 0
    step "$name" "./$name"
    rm -f "$name" "$name.o"
}
