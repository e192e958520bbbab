# Trains a classifier and calls it, with code generated from the .proto files alone:
#
#   protoc -Iproto --ruby_out=. --grpc_out=. \
#     --plugin=protoc-gen-grpc=/usr/bin/grpc_ruby_plugin proto/somkit/v1/*.proto
#   ruby -I. client/ruby/example.rb 127.0.0.1:7411
require 'somkit/v1/services_services_pb'

include Somkit::V1

datasets, jobs, inference = [DatasetService, JobService, InferenceService].map do |service|
  service::Stub.new(ARGV.fetch(0), :this_channel_is_insecure)
end

rows = Table.new(columns: [
  { name: 'length', doubles: [1.0, 1.2, 0.9, 5.1, 4.8, 5.3] },
  { name: 'weight', doubles: [10, 12, 9, 80, 75, 88] },
  { name: 'size', strings: %w[small small small large large large] }
])
dataset = datasets.upload_dataset([UploadDatasetRequest.new(rows: rows, temporary: true)])

spec = { dataset: dataset.id, model_name: 'sizes', data: { label: 'size' }, lvq: {} }
job = jobs.create_job(CreateJobRequest.new(spec: spec))
jobs.watch_job(WatchJobRequest.new(id: job.id)).each { |newest| job = newest }
abort job.error unless job.state == :JOB_STATE_SUCCEEDED

new_rows = { dense: { names: %w[length weight], doubles: [1.1, 11, 5.0, 82] } }
answer = inference.classify(PredictRequest.new(model: 'sizes', rows: new_rows))
puts "#{answer.model} says #{answer.rows.columns[0].strings.to_a.join(', ')}"
