fn main() -> Result<(), Box<dyn std::error::Error>> {
    tarn_proto::compile(&["extent.proto"], &mut tarn_proto::Config::new())
}
