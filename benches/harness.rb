# Renders a job with BOSH's own Ruby test harness: harness.rb RELEASE JOB PROPS, where PROPS is a YAML stream with one
# document for each rendering.
require "json"
require "bosh/common/template/test"

release, name, props = ARGV
job = Bosh::Common::Template::Test::ReleaseDir.new(release).job(name)
templates = YAML.load_file("#{release}/jobs/#{name}/spec").fetch("templates").values.map { |path| job.template(path) }
YAML.load_stream(File.read(props)).each do |properties|
  templates.each { |template| print template.render(properties) }
end
