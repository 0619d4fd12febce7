fn main() -> Result<(), Box<dyn std::error::Error>> {
    tarn_proto::compile(&["vector.proto"], &mut tarn_proto::config_above_the_store())
}
