package dev.tarn.bench.peers;

import dev.tarn.bench.fixtures.Base;
import dev.tarn.bench.fixtures.Items;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.lance.Dataset;
import org.lance.ReadOptions;
import org.lance.WriteDatasetBuilder;
import org.lance.index.IndexOptions;
import org.lance.index.IndexParams;
import org.lance.index.IndexType;
import org.lance.index.scalar.ScalarIndexParams;
import org.lance.ipc.LanceScanner;
import org.lance.ipc.ScanOptions;
import org.lance.merge.MergeInsertParams;
import org.lance.merge.MergeInsertResult;

/** What the benchmarks do with Lance's Java SDK. */
public final class Lance {
  private Lance() {}

  public static Dataset create(String uri, Base base, ArrowReader rows, BufferAllocator allocator) {
    return writer(uri, base, rows, allocator).execute();
  }

  public static WriteDatasetBuilder writer(
      String uri, Base base, ArrowReader rows, BufferAllocator allocator) {
    return Dataset.write().allocator(allocator).reader(rows).uri(uri).storageOptions(storage(base));
  }

  /** Returns how many rows it updated. */
  public static long upsert(Dataset dataset, ArrowReader rows, BufferAllocator allocator) {
    var upsert =
        new MergeInsertParams(List.of(Items.KEY))
            .withMatchedUpdateAll()
            .withNotMatched(MergeInsertParams.WhenNotMatched.InsertAll)
            .withSkipAutoCleanup(true);
    try (var stream = ArrowArrayStream.allocateNew(allocator)) {
      Data.exportArrayStream(allocator, rows, stream);
      MergeInsertResult result = dataset.mergeInsert(upsert, stream);
      result.dataset().close();
      return result.stats().numUpdatedRows();
    }
  }

  public static void createWithKeyIndex(WriteDatasetBuilder writer) {
    try (Dataset dataset = writer.execute()) {
      IndexParams btree =
          IndexParams.builder().setScalarIndexParams(ScalarIndexParams.create("btree")).build();
      dataset.createIndex(IndexOptions.builder(List.of(Items.KEY), IndexType.BTREE, btree).build());
    }
  }

  public static ReadOptions.Builder options(Base base) {
    return new ReadOptions.Builder().setStorageOptions(storage(base));
  }

  public static Dataset open(String uri, ReadOptions.Builder options, BufferAllocator allocator) {
    return Dataset.open().allocator(allocator).uri(uri).readOptions(options.build()).build();
  }

  /** Returns how many rows came, as Arrow. */
  public static long get(Dataset dataset, String key, boolean usesIndex) {
    return read(
        dataset,
        new ScanOptions.Builder().filter(Items.KEY + " = '" + key + "'").useScalarIndex(usesIndex));
  }

  @SuppressWarnings("try") // Its close() is declared to throw anything.
  public static long read(Dataset dataset, ScanOptions.Builder options) {
    try (LanceScanner scanner = dataset.newScan(options.build());
        ArrowReader reader = scanner.scanBatches()) {
      return countRows(reader);
    } catch (Exception failure) {
      throw new IllegalStateException(failure);
    }
  }

  public static long countRows(ArrowReader reader) throws IOException {
    long rows = 0;
    while (reader.loadNextBatch()) {
      rows += reader.getVectorSchemaRoot().getRowCount();
    }
    return rows;
  }

  private static Map<String, String> storage(Base base) {
    return base.isS3() ? base.options() : Map.of();
  }
}
