#!/usr/sbin/ruby
# A stand-in for `bpm start|stop JOB -p PROCESS`. It runs what bpm.yml describes, as vcap, but in no container.

require "fileutils"
require "yaml"

action, job, _flag, name = ARGV
process = YAML.load_file("/var/vcap/jobs/#{job}/config/bpm.yml").fetch("processes").find { |it| it["name"] == name }
pidfile = "/var/vcap/sys/run/bpm/#{job}/#{name}.pid"
pid = File.read(pidfile).to_i if File.exist?(pidfile)
running = -> { pid && File.exist?("/proc/#{pid}") }

if action == "stop"
  Process.kill("TERM", pid) if running.()
  150.times { sleep 0.1 if running.() }
  Process.kill("KILL", pid) if running.()
  FileUtils.rm_f(pidfile)
elsif !running.()
  # Without these two settings, the real bpm hides the disks from the process.
  disks = { "data" => process["ephemeral_disk"], "store" => process["persistent_disk"] }
  disks.select { |_disk, wanted| wanted }.each_key do |disk|
    FileUtils.mkdir_p("/var/vcap/#{disk}/#{job}")
    FileUtils.chown("vcap", "vcap", "/var/vcap/#{disk}/#{job}")
  end
  hook = process.dig("hooks", "pre_start")
  system(hook, exception: true) if hook

  log = "/var/vcap/sys/log/#{job}/#{name}"
  command = ["setpriv", "--reuid=vcap", "--regid=vcap", "--clear-groups", process["executable"], *process["args"]]
  streams = { in: File::NULL, out: ["#{log}.stdout.log", "a"], err: ["#{log}.stderr.log", "a"] }
  FileUtils.mkdir_p(File.dirname(pidfile))
  File.write(pidfile, spawn(process["env"].to_h, *command, pgroup: true, chdir: "/var/vcap/jobs/#{job}", **streams))
end
