package dev.tarn.bench;

import dev.tarn.Input;
import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.bench.Turns.Rival;
import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.fixtures.Fixtures;
import dev.tarn.bench.fixtures.Items;
import dev.tarn.bench.fixtures.Recipes;
import dev.tarn.bench.peers.Lance;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;

/** One S3 server through object_store and through OpenDAL. */
final class Libraries {
  static final String NAME = "Libraries";

  private final RootAllocator allocator = new RootAllocator();
  private final Fixtures fixtures = Rig.fixtures(Rig.s3());
  private final String uri = fixtures.prepared(Recipes.INDEXED);
  private final Items items = new Items(allocator, 0, Recipes.INDEXED.rows());
  private int written;

  private Libraries() {}

  static void run() {
    Libraries libraries = new Libraries();
    compare("open in a new session", 400, libraries::open);
    compare("lookup", 1000, base -> Getter.tarn(base, Recipes.INDEXED)::getAny);
    compare("scan", 16, libraries::scan);
    compare("write", 10, libraries::write);
    libraries.items.close();
  }

  private static void compare(String row, int rounds, Function<Base, Runnable> work) {
    Function<String, Rival> through =
        library -> {
          Map<String, String> options = new HashMap<>(Rig.s3().options());
          options.put("library", library);
          return new Rival(library, work.apply(new Base(Rig.s3().uri(), options)));
        };
    Turns.compare(NAME, row, rounds, through.apply("object_store"), through.apply("opendal"));
  }

  private Runnable open(Base base) {
    return () -> {
      try (Session session = Session.builder().build()) {
        session.open(uri, base.options()).close();
      }
    };
  }

  private Runnable scan(Base base) {
    Table table = Session.builder().build().open(uri, base.options());
    return () -> {
      try (ArrowReader reader = table.scan().toArrow(allocator)) {
        Rig.require(Lance.countRows(reader) == Recipes.INDEXED.rows());
      } catch (IOException failure) {
        throw new UncheckedIOException(failure);
      }
    };
  }

  private Runnable write(Base base) {
    Session session = Session.builder().build();
    return () -> {
      String target = fixtures.scratch("written-" + written++);
      Input rows = Input.arrow(items.reader(), allocator);
      session.create(target, rows, Items.KEY, TableOptions.of(base.options())).close();
    };
  }
}
