#!/bin/bash
# What the BOSH agent does on a VM, as functions that run inside a container.
#
# A request on stdin is a line with a count of words and a size, those words each ended by NUL, and that many bytes of
# input. A reply is a line with an exit status and a size, and that many bytes of output.

export PATH=/usr/sbin:/usr/bin:/sbin:/bin
umask 022
cd / || exit
vcap=/var/vcap
own=$vcap/bosh/local
monitrc=$vcap/bosh/etc/monitrc
work=$own/session.$$

# How an explanation's status differs from that of any other failure.
explained=100

# Replaces the shell with a program, in the agent's environment. Leading NAME=VALUE words add to that.
as_agent() {
  trap - INT QUIT
  exec env -i PATH="$PATH" HOME=/root TMPDIR=$vcap/data/tmp "$@" < /dev/null
}

# make_folders MODE PATH...: of root:vcap, leaving alone any that exists.
make_folders() {
  local mode=$1 path absent=()
  for path in "${@:2}"; do [ -e "$path" ] || absent+=("$path"); done
  [ ${#absent[@]} = 0 ] || install -d -m "$mode" -o root -g vcap "${absent[@]}"
}

add_vcap_user() {
  local id=1000
  grep -q '^vcap:' /etc/passwd && return
  while grep -q "^[^:]*:[^:]*:$id:" /etc/passwd /etc/group; do id=$((id + 1)); done
  echo "vcap:x:$id:$id:BOSH System User:/home/vcap:/bin/bash" >> /etc/passwd
  echo "vcap:x:$id:" >> /etc/group
  echo 'vcap:*:::::::' >> /etc/shadow
  install -d -m 700 -o vcap -g vcap /home/vcap
}

lay_out() {
  add_vcap_user
  mkdir -p $vcap/{bosh/{bin,etc},data,jobs,packages,instance,monit/job}
  chmod 755 $vcap $vcap/data
  make_folders 750 $vcap/data/{jobs,sys,sys/log,sys/run}
  make_folders 755 $vcap/data/{packages,tmp}
  [ -L $vcap/sys ] || { rm -rf $vcap/sys && ln -s $vcap/data/sys $vcap/sys; }
}

# boot: readies a new container to run jobs.
boot() {
  local monit password
  lay_out
  if [ -x $vcap/bosh/bin/monit-actual ]; then
    # A stemcell's `monit` is a script that first joins a cgroup, for a firewall that a container lacks.
    ln -sf monit-actual $vcap/bosh/bin/monit
  elif [ ! -x $vcap/bosh/bin/monit ]; then
    monit=$(PATH=/.boshpack:$PATH:/usr/local/bin command -v monit) || { echo 'the stemcell has no monit'; exit 1; }
    ln -s "$monit" $vcap/bosh/bin/monit
  fi
  read -r password < /proc/sys/kernel/random/uuid
  ln -sfn $monitrc /etc/monitrc
  rm -f /root/.monitrc $monitrc
  echo 'multi on' >> /etc/host.conf
  umask 077
  printf 'vcap:%s' "$password" > $vcap/monit/monit.user
  cat > $monitrc << EOF
set daemon 10
set logfile $vcap/monit/monit.log
set pidfile $own/monit.lock
set statefile $own/monit.state
set idfile $own/monit.id
set httpd port 2822 and use address 127.0.0.1
  allow cleartext $vcap/monit/monit.user
include $vcap/monit/job/*.monitrc
EOF
}

# claim: ends what an earlier command, since killed, left running here.
claim() {
  local earlier=
  [ ! -f $own/claim ] || read -r earlier < $own/claim
  if [ -n "$earlier" ] && [ -d "$own/session.$earlier" ]; then
    kill -KILL -- "-$earlier" 2> /dev/null || true
    rm -rf "$own/session.$earlier"
  fi
  echo $$ > $own/claim
}

# The engine mounts this file, so it cannot be replaced.
set_hosts() {
  cat "$work/input" > /etc/hosts
}

# lacking FOLDER...: prints those that are not below /var/vcap/data.
lacking() {
  local folder
  for folder; do [ -d "$vcap/data/$folder" ] || echo "$folder"; done
}

# unpack FOLDER: puts the archive in the input there, below /var/vcap/data.
unpack() {
  local folder=$vcap/data/$1 fresh=()
  [[ $1 != jobs/* ]] || fresh=(--touch)
  rm -rf "$folder.new"
  mkdir -p "$folder.new"
  tar --extract --no-same-owner --preserve-permissions "${fresh[@]}" --file "$work/input" --directory "$folder.new"
  if [[ $1 = jobs/* ]]; then
    chown -R root:vcap "${folder%/*}"
    chmod 750 "${folder%/*}" "$folder.new"
  fi
  mv "$folder.new" "$folder"
}

# enable_only FOLDER...: links these jobs and packages into place, and removes all others.
enable_only() {
  local folder name job
  rm -f $vcap/{jobs,packages}/*
  for folder in "$vcap"/data/{jobs,packages}/*/*; do
    [[ " $* " = *" ${folder#"$vcap"/data/} "* ]] || rm -rf "$folder"
  done
  for folder; do ln -s "$vcap/data/$folder" "$vcap/${folder%/*}"; done
  for job in "$vcap"/jobs/*; do
    name=${job##*/}
    make_folders 770 "$vcap"/{sys/log,sys/run,data}/"$name"
    rm -rf "$job/packages"
    make_folders 750 "$job/packages"
    for folder; do
      [[ $folder != packages/* ]] || ln -s "$vcap/data/$folder" "$job/${folder%/*}"
    done
  done
}

# describe DEPLOYMENT GROUP ID AZ
describe() {
  local field
  for field in deployment name id az; do
    printf %s "$1" > "$vcap/instance/$field"
    shift
  done
}

# explain JOB HEADING: one part of an explanation, whose text is the end of stdin.
explain() {
  printf '%s\0%s\0' "$1" "$2"
  tail -c 8000 | tr -d '\0' | tail -n 15
  printf '\0'
}

size_of() {
  if [ -f "$1" ]; then stat -c %s "$1"; else echo 0; fi
}

# for_each_job HOOK FUNCTION ARGUMENT...: calls FUNCTION JOB ARGUMENT... for all jobs with that hook, side by side.
for_each_job() {
  local script job
  for script in "$vcap"/jobs/*/bin/"$1"; do
    job=${script#"$vcap"/jobs/}
    "$2" "${job%%/*}" "${@:3}" > "$work/failure.${job%%/*}" &
  done
  wait
  set -- "$work"/failure.*
  [ $# != 0 ] || return 0
  cat "$@" > "$work/failures"
  rm "$@"
  [ -s "$work/failures" ] || return 0
  cat "$work/failures"
  exit $explained
}

run_hook() {
  local job=$1 hook=$2 status=0 log=$vcap/sys/log/$1/$2 out err
  out=$(size_of "$log.stdout.log") err=$(size_of "$log.stderr.log")
  (umask 027 && : >> "$log.stdout.log" 2>> "$log.stderr.log")
  (as_agent "${@:3}" nice -n 5 "$vcap/jobs/$job/bin/$hook") >> "$log.stdout.log" 2>> "$log.stderr.log" || status=$?
  [ $status != 0 ] || return 0
  explain "$job" "it exited with $status" < /dev/null
  tail -c "+$((out + 1))" "$log.stdout.log" | explain "$job" "$log.stdout.log"
  tail -c "+$((err + 1))" "$log.stderr.log" | explain "$job" "$log.stderr.log"
}

# hook NAME VARIABLE=VALUE...
hook() {
  for_each_job "$1" run_hook "$@"
}

run_drain() {
  local job=$1 state=("BOSH_JOB_STATE=$2" "BOSH_JOB_NEXT_STATE=$3") out=$work/drain.$1.out err=$work/drain.$1.err
  local integer='^[[:space:]]*([-+]?)([0-9]+)[[:space:]]*$'
  shift 3
  while true; do
    (as_agent "${state[@]}" "$vcap/jobs/$job/bin/drain" "$@") > "$out" 2> "$err" || true
    [[ $(< "$out") =~ $integer ]] || break
    sleep "${BASH_REMATCH[2]}"
    [[ ${BASH_REMATCH[1]} = - && ${BASH_REMATCH[2]} = *[1-9]* ]] || return 0
    state=("${state[0]}")
    set -- job_check_status hash_unchanged
  done
  explain "$job" 'it must print one integer and nothing else' < /dev/null
  explain "$job" stdout < "$out"
  explain "$job" stderr < "$err"
}

# drain STATE NEXT_STATE ARGUMENT...
drain() {
  for_each_job drain run_drain "$@"
}

is_alive() {
  local stat
  { read -r stat < "/proc/$1/stat"; } 2> /dev/null && [[ ${stat##*) } != Z* ]]
}

monit_pid() {
  local pid name
  { read -r pid < $own/monit.pid && read -r name < "/proc/$pid/comm"; } 2> /dev/null || return 1
  [ "$name" = monit ] && is_alive "$pid" && echo "$pid"
}

end_monit() {
  local pid
  pid=$(monit_pid) || return 0
  kill -KILL "$pid"
  while is_alive "$pid"; do sleep 0.005; done
}

# start_monit JOB...: a new monit, which starts the processes of these jobs.
start_monit() {
  local job file copy place=0
  end_monit
  rm -f $vcap/monit/job/* $own/monit.{state,pid,lock}
  for job; do
    for file in "$vcap/jobs/$job"/{monit,*.monit}; do
      # monit refuses to run with no service at all.
      grep -qsv '^[[:space:]]*\(#\|$\)' "$file" || continue
      printf -v copy '%s/monit/job/%04d_%s.monitrc' $vcap $((place++)) "$job"
      install -m 600 "$file" "$copy"
    done
  done
  [ $place != 0 ] || return 0
  : > $vcap/monit/monit.log
  (as_agent setsid $vcap/bosh/bin/monit -I -c $monitrc) > $own/monit.out 2>&1 &
  echo $! > $own/monit.pid
  until { : <> /dev/tcp/127.0.0.1/2822; } 2> /dev/null; do
    if ! is_alive $!; then
      rm $vcap/monit/job/*
      explain '' monit < $own/monit.out
      exit $explained
    fi
    sleep 0.005
  done
}

# monit_status: prints the live pids on one line, and then monit's XML. With no jobs to watch it prints nothing.
monit_status() {
  local files=("$vcap"/monit/job/*) process
  [ ${#files[@]} != 0 ] || return 0
  for process in /proc/[0-9]*; do
    if is_alive "${process#/proc/}"; then printf '%s ' "${process#/proc/}"; fi
  done
  echo
  exec 3<> /dev/tcp/127.0.0.1/2822
  printf 'GET /_status2?format=xml HTTP/1.0\r\nAuthorization: Basic %s\r\n\r\n' "$(base64 -w0 $vcap/monit/monit.user)" >&3
  cat <&3
}

# monit_do ACTION
monit_do() {
  $vcap/bosh/bin/monit -c $monitrc -g vcap "$1"
}

# A newer monit than a stemcell's stops nothing that it has been told not to watch. So a second one, which knows nothing
# of the first, runs the stop programs.
stop_processes() {
  local files=("$vcap"/monit/job/*)
  [ ${#files[@]} != 0 ] || return 0
  (as_agent $vcap/bosh/bin/monit -c $monitrc -p "$work/pid" -s "$work/state" -g vcap stop) > "$work/stop" 2>&1 && return
  # It also fails if the group has no service.
  grep -qi 'group.*not found' "$work/stop" && return
  explain '' monit < "$work/stop"
  exit $explained
}

wake_monit() {
  kill -USR1 "$(monit_pid)"
}

# explain_processes JOB...: the ends of monit's log, and of the newest logs of these jobs' processes.
explain_processes() {
  local job log
  # shellcheck disable=SC2094 # The log is only read.
  explain '' $vcap/monit/monit.log < $vcap/monit/monit.log
  for job; do
    find "$vcap/sys/log/$job/" -type f -size +0 ! -name 'pre-*.std*.log' ! -name 'post-*.std*.log' -printf '%T@ %p\n' |
      sort -n | tail -n 4 | while read -r _ log; do
      # shellcheck disable=SC2094 # The log is only read.
      explain "$job" "$log" < "$log"
    done
  done
  exit $explained
}

# errand JOB: prints the exit status, stdout and stderr, with NUL between them.
errand() {
  local status=0
  (as_agent "$vcap/jobs/$1/bin/run") > "$work/errand.out" 2> "$work/errand.err" || status=$?
  printf '%s\0' $status
  tr -d '\0' < "$work/errand.out"
  printf '\0'
  tr -d '\0' < "$work/errand.err"
}

list_logs() {
  find $vcap/sys/log/ -type f ! -name '*.gz' -printf '%s %P\0'
}

# read_log PATH START SIZE
read_log() {
  tail -c "+$(($2 + 1))" "$vcap/sys/log/$1" 2> /dev/null | head -c "$3"
}

# compile NAME VERSION FOLDER: of the source that was unpacked to compile/NAME.
compile() {
  local source=$vcap/data/compile/$1 status=0
  mkdir -p "$vcap/data/$3"
  ln -s "$vcap/data/$3" "$vcap/packages/$1"
  cd "$source" || exit
  [ -f packaging ] || return 0
  (as_agent PATH="$PATH:/usr/local/sbin:/usr/local/bin:$vcap/bosh/bin" BOSH_COMPILE_TARGET="$source" \
    BOSH_INSTALL_TARGET="$vcap/packages/$1" BOSH_PACKAGE_NAME="$1" BOSH_PACKAGE_VERSION="$2" \
    bash -x packaging) > "$work/compile.out" 2> "$work/compile.err" || status=$?
  [ $status != 0 ] || return 0
  explain "$1" "it exited with $status" < /dev/null
  explain "$1" stdout < "$work/compile.out"
  explain "$1" stderr < "$work/compile.err"
  exit $explained
}

# pack FOLDER
pack() {
  tar --create --sort=name --directory "$vcap/data/$1" . 2> "$work/pack.err" || { cat "$work/pack.err" && exit 1; }
}

# stemcell_label: prints OS/VERSION, if the stemcell says which it is.
stemcell_label() {
  [ -f $vcap/bosh/etc/stemcell_version ] || return 0
  # shellcheck source=/dev/null
  source /etc/os-release
  echo "$ID-$VERSION_CODENAME/$(< $vcap/bosh/etc/stemcell_version)"
}

serve() {
  local count size word words status
  shopt -s nullglob
  mkdir -p $own "$work" && chmod 700 $own || exit
  trap 'rm -rf "$work"' EXIT
  while read -r count size; do
    words=()
    while [ ${#words[@]} -lt "$count" ]; do
      IFS= read -r -d '' word || exit
      words+=("$word")
    done
    if [ "$size" != 0 ]; then
      head -c "$size" > "$work/input"
      [ "$(size_of "$work/input")" = "$size" ] || exit
    fi
    (
      set -e
      "${words[@]}"
    ) < /dev/null > "$work/output" 2>&1
    status=$?
    size=$(size_of "$work/output")
    echo "$status $size"
    [ "$size" = 0 ] || head -c "$size" "$work/output"
  done
}

serve
