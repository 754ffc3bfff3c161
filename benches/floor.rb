# What any renderer of a job's ERB must have Ruby do, short of running the templates: floor.rb TEMPLATE...
# It loads what kubo's kubelet job uses, which is YAML and the OpenStruct that `spec` is, and compiles each template.
require "erb"
require "ostruct"
require "yaml"

ARGV.each do |path|
  source = File.read(path)
  RubyVM::InstructionSequence.compile(ERB.new(source, trim_mode: "-").src) if source.include?("<%")
  print source
end
