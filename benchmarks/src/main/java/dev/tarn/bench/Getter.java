package dev.tarn.bench;

import dev.tarn.Session;
import dev.tarn.Table;
import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.fixtures.Items;
import dev.tarn.bench.fixtures.Recipe;
import dev.tarn.bench.peers.Lance;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import org.apache.arrow.memory.RootAllocator;
import org.lance.Dataset;

/** An open table of either library, in a new session that caches no data pages. */
record Getter(long rows, Predicate<String> finds) {
  static Getter tarn(Base base, Recipe recipe) {
    Table table =
        Session.builder().cacheData(false).build().open(base.uri(recipe.folder()), base.options());
    return new Getter(recipe.rows(), key -> table.get(key).isPresent());
  }

  static Getter lance(Base base, Recipe recipe, boolean usesIndex) {
    var options = Lance.options(base).setSession(org.lance.Session.builder().build());
    Dataset dataset =
        Lance.open(Recipe.twin(base.uri(recipe.folder())), options, new RootAllocator());
    return new Getter(recipe.rows(), key -> Lance.get(dataset, key, usesIndex) == 1);
  }

  /** Fetches all columns of a row that is drawn uniformly. */
  void getAny() {
    Rig.require(finds.test(Items.key(ThreadLocalRandom.current().nextLong(rows))));
  }
}
