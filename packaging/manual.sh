#!/bin/sh
# Usage: manual.sh TUNEFORK
# Prints the manual page, made from the command's own help.
set -eu
overview=$("$1" --help)

escape() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\\&&/"
}

cat <<END
.TH TUNEFORK 1 "" "$("$1" --version)"
.SH NAME
tunefork \\- $(echo "$overview" | sed -e 's/^Finds/find/' -e 's/\.$//' -e q)
.SH SYNOPSIS
.B tunefork
.IR COMMAND " [" ARGUMENTS ]
.SH DESCRIPTION
Results go to standard output and progress to standard error.
Start with
.BR "tunefork tune problem.json" .
.SH COMMANDS
END

for command in $(echo "$overview" | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
    "$1" "$command" --help | escape | sed -e 's/^Usage: \(.*\)/.SS "\1"/' -e '/^Flags:$/d' -e '/^$/d' \
        -e 's/^  \(\\-[^ ]*\) \([^ ]*\)  *\(.*\)/.TP\n\\fB\1\\fR \\fI\2\\fR\n\\\&\3/'
done

cat <<'END'
.SH EXIT STATUS
0 done; 1 nothing correct, or nothing found; 2 bad usage or input;
3 missing device, driver or compiler; 130 interrupted.
.SH ENVIRONMENT
.TP
.B TUNEFORK_DB
The database. By default it is in the folder \fItunefork\fR under \fBXDG_DATA_HOME\fR.
.TP
.B XDG_CACHE_HOME
Its folder \fItunefork\fR holds compiled kernels, and is safe to delete.
.TP
.B TUNEFORK_WORKER
The path of \fItunefork\-worker\fR, if it is not in the folder \fItunefork\fR beside the library.
.SH SEE ALSO
The manual in \fIshare/doc/tunefork\fR, and the examples and the schema in \fIshare/tunefork\fR.
END
