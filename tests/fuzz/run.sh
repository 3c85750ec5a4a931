#!/usr/bin/env bash
# Fuzzes the readers of CSV and LibSVM under ASan and UBSan, for so many seconds (600 by default).
set -euo pipefail
# shellcheck source=modules/setup.sh
source "$(dirname "$0")/../../modules/setup.sh"

install_packages "${build_packages[@]}" clang libclang-rt-dev libomp-dev
mkdir -p "$build/fuzz/corpus"
cd "$build/fuzz"
printf ' @a title\n\nid,"b ""c""",d\r\n1,2.5,"x,\ny"\r\n2,NA,z\r\n3,"1,234.5",true\n' >corpus/commas
printf '@@sep=;\n;a;b\nr;1,5;-\ns;1.234,5;7\n' >corpus/semicolons
printf '@@+1:2 qid:3 1:0.5 7:1e9 # c\n-1:1 qid:3 2:nan\n' >corpus/libsvm
printf '@@day,n\n13/01/2024 10:30,16777217\n2024-02-03T04:05:06+01:00,5\n' >corpus/dates
gzip <corpus/commas | cat <(printf '@@') - >corpus/gzip

say "building the fuzzer in $PWD"
printf '%s\0' "$root"/src/io/text/*.cpp "$root"/src/core/*.cpp \
  "$root"/src/io/parsed/{chunk_*,column_types,input_columns,parsed_table,table_plan,table_summary}.cpp \
  "$root"/src/comm/{communicator,thread_transport}.cpp \
  "$root"/src/data/*.cpp "$root/tests/fuzz/text_fuzzer.cpp" |
  xargs -0 -n 1 -P "$(nproc)" clang++ -std=c++20 -O1 -g1 -fopenmp -D_GLIBCXX_ASSERTIONS -c \
    -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -I"$root"/{include,src,tests}
# From an archive, the linker takes only the objects that the readers need.
ar rcs objects.a ./*.o
clang++ -fsanitize=fuzzer,address,undefined -fopenmp text_fuzzer.o objects.a \
  -lfmt -lz -larchive -o fuzzer
./fuzzer -max_total_time="${1:-600}" -max_len=1024 -timeout=10 corpus
