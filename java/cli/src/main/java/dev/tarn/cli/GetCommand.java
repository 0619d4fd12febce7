package dev.tarn.cli;

import dev.tarn.InvalidInputException;
import dev.tarn.Lookup;
import dev.tarn.Row;
import dev.tarn.Table;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.ArrowType;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "get",
    description = "Print the rows with these keys. Binary keys and values are Base64.")
final class GetCommand extends TableCommand {
  @Parameters(index = "1..*", arity = "1..*", paramLabel = "KEY")
  List<String> keys;

  @Mixin ReadOptions read;

  GetCommand(Console console) {
    super(console);
  }

  @Override
  void run(Table table) {
    ArrowType type =
        table
            .keyColumn()
            .map(key -> table.schema().findField(key).getType())
            .orElse(ArrowType.Utf8.INSTANCE);
    Lookup lookup = read.select(table.lookup().source(read.source), Lookup::select);
    List<Optional<Row>> rows = lookup.getAll(keys.stream().map(key -> parse(key, type)).toList());
    for (int at = 0; at < keys.size(); at++) {
      if (rows.get(at).isPresent()) {
        console.output().print(rows.get(at).get());
      } else {
        console.errors().println("tarn: no row has the key " + keys.get(at));
        exitCode = Main.KEY_MISSING;
      }
    }
  }

  private static Object parse(String key, ArrowType type) {
    try {
      return switch (type.getTypeID()) {
        case Int -> Long.parseLong(key);
        case Binary, LargeBinary, FixedSizeBinary -> Base64.getDecoder().decode(key);
        default -> key;
      };
    } catch (IllegalArgumentException malformed) {
      throw new InvalidInputException(
          "the key \""
              + key
              + "\" is not "
              + (type instanceof ArrowType.Int ? "an integer" : "Base64"));
    }
  }
}
