#Signature file v4.1
#Version 418dc1f0e2c7fcaa8a4eeb336b1d4705a256cb91

CLSS public final dev.tarn.BacklogFullException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.Blob
intf java.nio.channels.SeekableByteChannel
meth public boolean isOpen()
meth public byte[] read(long,int)
meth public dev.tarn.Blob position(long) throws java.nio.channels.ClosedChannelException
meth public dev.tarn.Blob truncate(long)
meth public int read(java.nio.ByteBuffer) throws java.nio.channels.ClosedChannelException
meth public int write(java.nio.ByteBuffer)
meth public long position() throws java.nio.channels.ClosedChannelException
meth public long size()
meth public void close()
supr java.lang.Object
hfds FIRST_WINDOW_BYTES,MAX_WINDOW_BYTES,handle,isOpen,position,size,window

CLSS public final dev.tarn.CallInterruptedException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.CallTimeoutException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.Changes
meth public java.lang.String toString()
meth public long deleted()
meth public long inserted()
meth public long updated()
meth public long version()
supr java.lang.Object
hfds deleted,inserted,updated,version

CLSS public final dev.tarn.CleanupReport
meth public java.lang.String toString()
meth public long bytes()
meth public long files()
meth public long generations()
meth public long oldestVersion()
meth public long versions()
supr java.lang.Object
hfds bytes,files,generations,oldestVersion,versions

CLSS public final dev.tarn.ClosedException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.Columns
meth public static org.apache.arrow.vector.types.pojo.Field field(java.lang.String,java.lang.String)
meth public static org.apache.arrow.vector.types.pojo.Schema schema(java.lang.String)
supr java.lang.Object
hfds BETWEEN_COLUMNS,DECIMAL,LIST,MAX_DECIMAL128_DIGITS,VECTOR

CLSS public final dev.tarn.CommitUnknownException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.CompactionReport
meth public java.lang.String toString()
meth public long fragmentsAdded()
meth public long fragmentsRemoved()
meth public long rowsPurged()
meth public long version()
supr java.lang.Object
hfds fragmentsAdded,fragmentsRemoved,rowsPurged,version

CLSS public final dev.tarn.ConflictException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.CorruptDataException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.Credentials
meth public dev.tarn.Credentials expiringAt(java.time.Instant)
meth public java.lang.String toString()
meth public static dev.tarn.Credentials bearerToken(java.lang.String)
meth public static dev.tarn.Credentials keys(java.lang.String,java.lang.String,java.lang.String)
supr java.lang.Object
hfds LATEST,expiry,keyId,secret,token

CLSS public abstract interface dev.tarn.CredentialsProvider
 anno 0 java.lang.FunctionalInterface()
meth public abstract dev.tarn.Credentials fetch() throws java.lang.Exception

CLSS public final dev.tarn.DataFile
meth public java.lang.String toString()
meth public java.lang.String uri()
meth public long deletedRows()
meth public long rows()
meth public long sizeBytes()
supr java.lang.Object
hfds deletedRows,rows,sizeBytes,uri

CLSS public final dev.tarn.DuplicateKeyException
cons public init(java.lang.String)
supr dev.tarn.InvalidInputException
hfds serialVersionUID

CLSS public final dev.tarn.FileOptions
innr public final static !enum DateOrder
innr public final static !enum DecimalMark
innr public final static !enum Format
innr public final static !enum Quoting
meth public !varargs dev.tarn.FileOptions names(java.lang.String[])
meth public !varargs dev.tarn.FileOptions types(org.apache.arrow.vector.types.pojo.Field[])
meth public dev.tarn.FileOptions dateOrder(dev.tarn.FileOptions$DateOrder)
meth public dev.tarn.FileOptions decimalMark(dev.tarn.FileOptions$DecimalMark)
meth public dev.tarn.FileOptions delimiter(char)
meth public dev.tarn.FileOptions encoding(java.lang.String)
meth public dev.tarn.FileOptions format(dev.tarn.FileOptions$Format)
meth public dev.tarn.FileOptions nullText(java.lang.String)
meth public dev.tarn.FileOptions quoting(dev.tarn.FileOptions$Quoting)
meth public dev.tarn.FileOptions skipLines(long)
meth public dev.tarn.FileOptions storage(dev.tarn.TableOptions)
meth public static dev.tarn.FileOptions defaults()
supr java.lang.Object
hfds dateOrder,decimalMark,delimiter,encoding,format,names,nullText,quoting,skipLines,storage,types

CLSS public final static !enum dev.tarn.FileOptions$DateOrder
 outer dev.tarn.FileOptions
fld public final static dev.tarn.FileOptions$DateOrder DMY
fld public final static dev.tarn.FileOptions$DateOrder MDY
fld public final static dev.tarn.FileOptions$DateOrder YMD
meth public static dev.tarn.FileOptions$DateOrder valueOf(java.lang.String)
meth public static dev.tarn.FileOptions$DateOrder[] values()
supr java.lang.Enum<dev.tarn.FileOptions$DateOrder>

CLSS public final static !enum dev.tarn.FileOptions$DecimalMark
 outer dev.tarn.FileOptions
fld public final static dev.tarn.FileOptions$DecimalMark COMMA
fld public final static dev.tarn.FileOptions$DecimalMark POINT
meth public static dev.tarn.FileOptions$DecimalMark valueOf(java.lang.String)
meth public static dev.tarn.FileOptions$DecimalMark[] values()
supr java.lang.Enum<dev.tarn.FileOptions$DecimalMark>

CLSS public final static !enum dev.tarn.FileOptions$Format
 outer dev.tarn.FileOptions
fld public final static dev.tarn.FileOptions$Format ARROW
fld public final static dev.tarn.FileOptions$Format CSV
fld public final static dev.tarn.FileOptions$Format JSON
fld public final static dev.tarn.FileOptions$Format PARQUET
meth public static dev.tarn.FileOptions$Format valueOf(java.lang.String)
meth public static dev.tarn.FileOptions$Format[] values()
supr java.lang.Enum<dev.tarn.FileOptions$Format>

CLSS public final static !enum dev.tarn.FileOptions$Quoting
 outer dev.tarn.FileOptions
fld public final static dev.tarn.FileOptions$Quoting BACKSLASH
fld public final static dev.tarn.FileOptions$Quoting DOUBLED
fld public final static dev.tarn.FileOptions$Quoting NONE
meth public static dev.tarn.FileOptions$Quoting valueOf(java.lang.String)
meth public static dev.tarn.FileOptions$Quoting[] values()
supr java.lang.Enum<dev.tarn.FileOptions$Quoting>

CLSS public final dev.tarn.Freshness
fld public final static dev.tarn.Freshness DEFAULT
fld public final static dev.tarn.Freshness STRICT
meth public java.lang.String toString()
meth public static dev.tarn.Freshness within(java.time.Duration)
supr java.lang.Object
hfds lagNanos

CLSS public final dev.tarn.IndexBuild
innr public final static !enum Stage
innr public final static Progress
intf java.lang.AutoCloseable
meth public dev.tarn.IndexBuild$Progress progress()
meth public long await()
meth public void close()
supr java.lang.Object
hfds handle

CLSS public final static dev.tarn.IndexBuild$Progress
 outer dev.tarn.IndexBuild
cons public init(dev.tarn.IndexBuild$Stage,double)
meth public dev.tarn.IndexBuild$Stage stage()
meth public double share()
meth public final boolean equals(java.lang.Object)
meth public final int hashCode()
meth public final java.lang.String toString()
supr java.lang.Record
hfds share,stage

CLSS public final static !enum dev.tarn.IndexBuild$Stage
 outer dev.tarn.IndexBuild
fld public final static dev.tarn.IndexBuild$Stage ENCODING
fld public final static dev.tarn.IndexBuild$Stage TRAINING
fld public final static dev.tarn.IndexBuild$Stage WAITING
fld public final static dev.tarn.IndexBuild$Stage WRITING
meth public static dev.tarn.IndexBuild$Stage valueOf(java.lang.String)
meth public static dev.tarn.IndexBuild$Stage[] values()
supr java.lang.Enum<dev.tarn.IndexBuild$Stage>

CLSS public final dev.tarn.IndexInfo
meth public dev.tarn.IndexType type()
meth public dev.tarn.Metric metric()
meth public int bits()
meth public int partitions()
meth public java.lang.String column()
meth public java.lang.String toString()
meth public long rows()
meth public long sizeBytes()
meth public long unindexedRows()
supr java.lang.Object
hfds bits,column,metric,partitions,rows,sizeBytes,type,unindexedRows

CLSS public final dev.tarn.IndexModel
intf java.io.Serializable
supr java.lang.Object
hfds bytes,serialVersionUID

CLSS public final dev.tarn.IndexOptions
meth public dev.tarn.IndexOptions bits(int)
meth public dev.tarn.IndexOptions centroids(java.util.List<float[]>)
meth public dev.tarn.IndexOptions metric(dev.tarn.Metric)
meth public dev.tarn.IndexOptions partitions(int)
meth public static dev.tarn.IndexOptions of(dev.tarn.IndexType)
supr java.lang.Object
hfds bits,centroids,metric,partitions,type

CLSS public final dev.tarn.IndexSegment
intf java.io.Serializable
supr java.lang.Object
hfds bytes,serialVersionUID

CLSS public final !enum dev.tarn.IndexType
fld public final static dev.tarn.IndexType IVF_FLAT
fld public final static dev.tarn.IndexType IVF_HNSW_RQ
fld public final static dev.tarn.IndexType IVF_HNSW_SQ
fld public final static dev.tarn.IndexType IVF_PQ
fld public final static dev.tarn.IndexType IVF_RQ
fld public final static dev.tarn.IndexType IVF_SQ
meth public static dev.tarn.IndexType valueOf(java.lang.String)
meth public static dev.tarn.IndexType[] values()
supr java.lang.Enum<dev.tarn.IndexType>

CLSS public final dev.tarn.Input
meth public !varargs static dev.tarn.Input files(java.lang.String[])
meth public static dev.tarn.Input arrow(org.apache.arrow.vector.ipc.ArrowReader,org.apache.arrow.memory.BufferAllocator)
meth public static dev.tarn.Input arrowIpc(byte[])
meth public static dev.tarn.Input arrowStream(long)
meth public static dev.tarn.Input empty(org.apache.arrow.vector.types.pojo.Schema)
meth public static dev.tarn.Input files(java.util.List<java.lang.String>,dev.tarn.FileOptions)
meth public static dev.tarn.Input rows(java.util.Collection<dev.tarn.Row>)
meth public static dev.tarn.Input rows(org.apache.arrow.vector.types.pojo.Schema,java.util.Collection<dev.tarn.Row>)
meth public static dev.tarn.Input stream(java.io.InputStream,dev.tarn.FileOptions)
supr java.lang.Object
hfds ARROW_IPC,ARROW_STREAM,FILES,ROWS,SPOOL_PIECE_BYTES,sender

CLSS public dev.tarn.InvalidInputException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.Latencies
meth public java.lang.String toString()
meth public java.time.Duration percentile(double)
meth public java.time.Duration total()
meth public long count()
meth public long countWithin(java.time.Duration)
supr java.lang.Object
hfds buckets,total
hcls Bucket

CLSS public final dev.tarn.LentBatches
intf java.lang.AutoCloseable
meth public long next()
meth public org.apache.arrow.vector.types.pojo.Schema schema()
meth public void close()
supr java.lang.Object
hfds scan,schema

CLSS public final dev.tarn.Lookup
meth public !varargs dev.tarn.Lookup select(java.lang.String[])
meth public dev.tarn.Lookup source(dev.tarn.Source)
meth public java.util.List<java.util.Optional<dev.tarn.Row>> getAll(java.util.List<?>)
meth public java.util.Optional<dev.tarn.Blob> openBlob(java.lang.Object,java.lang.String)
meth public java.util.Optional<dev.tarn.Row> get(java.lang.Object)
meth public java.util.concurrent.CompletableFuture<java.util.List<java.util.Optional<dev.tarn.Row>>> getAllAsync(java.util.List<?>)
meth public java.util.concurrent.CompletableFuture<java.util.Optional<dev.tarn.Row>> getAsync(java.lang.Object)
supr java.lang.Object
hfds selection,table

CLSS public final dev.tarn.MaintenanceReport
meth public dev.tarn.CleanupReport cleanup()
meth public dev.tarn.CompactionReport compaction()
meth public java.lang.String toString()
meth public java.util.List<java.lang.String> indexesOptimized()
meth public long generationsMerged()
supr java.lang.Object
hfds cleanup,compaction,generationsMerged,indexesOptimized

CLSS public final dev.tarn.MergeInsert
meth public !varargs dev.tarn.MergeInsert whenAbsentDeleteIf(java.lang.String,java.lang.Object[])
meth public !varargs dev.tarn.MergeInsert whenMatchedUpdateIf(java.lang.String,java.lang.Object[])
meth public dev.tarn.Changes run()
meth public dev.tarn.MergeInsert whenAbsentDelete()
meth public dev.tarn.MergeInsert whenMatchedDelete()
meth public dev.tarn.MergeInsert whenMatchedFail()
meth public dev.tarn.MergeInsert whenMatchedUpdate()
meth public dev.tarn.MergeInsert whenNotMatchedInsert()
supr java.lang.Object
hfds absentFilter,condition,deletesAbsent,inserts,source,table,whenMatched
hcls WhenMatched

CLSS public final !enum dev.tarn.Metric
fld public final static dev.tarn.Metric COSINE
fld public final static dev.tarn.Metric DOT
fld public final static dev.tarn.Metric L2
meth public static dev.tarn.Metric valueOf(java.lang.String)
meth public static dev.tarn.Metric[] values()
supr java.lang.Enum<dev.tarn.Metric>

CLSS public final dev.tarn.PermissionDeniedException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.Row
innr public final static Builder
meth public <%0 extends java.lang.Object> {%%0} get(java.lang.String,java.lang.Class<{%%0}>)
meth public boolean equals(java.lang.Object)
meth public boolean getBoolean(java.lang.String)
meth public boolean isNull(java.lang.String)
meth public byte[] getBytes(java.lang.String)
meth public double getDouble(java.lang.String)
meth public float getFloat(java.lang.String)
meth public float[] getFloats(java.lang.String)
meth public int getInt(java.lang.String)
meth public int hashCode()
meth public java.lang.Object get(java.lang.String)
meth public java.lang.String getString(java.lang.String)
meth public java.lang.String toString()
meth public java.time.Instant getInstant(java.lang.String)
meth public java.util.List<java.lang.String> columns()
meth public java.util.Map<java.lang.String,java.lang.Object> toMap()
meth public long getLong(java.lang.String)
meth public static dev.tarn.Row of(java.util.Map<java.lang.String,?>)
meth public static dev.tarn.Row$Builder builder()
supr java.lang.Object
hfds columns,values

CLSS public final static dev.tarn.Row$Builder
 outer dev.tarn.Row
meth public dev.tarn.Row build()
meth public dev.tarn.Row$Builder set(java.lang.String,java.lang.Object)
supr java.lang.Object
hfds values

CLSS public final dev.tarn.Scan
fld public final static java.lang.String ROW_ID = "_row_id"
meth public !varargs dev.tarn.Scan select(java.lang.String[])
meth public !varargs dev.tarn.Scan where(java.lang.String,java.lang.Object[])
meth public dev.tarn.LentBatches lend()
meth public dev.tarn.Scan limit(long)
meth public dev.tarn.Scan part(dev.tarn.ScanPart)
meth public dev.tarn.Scan source(dev.tarn.Source)
meth public dev.tarn.Scan withRowIds()
meth public java.util.List<dev.tarn.ScanPart> split(long)
meth public java.util.stream.Stream<dev.tarn.Row> rows()
meth public long count()
meth public org.apache.arrow.vector.ipc.ArrowReader toArrow(org.apache.arrow.memory.BufferAllocator)
meth public void exportTo(long)
meth public void writeArrow(java.io.OutputStream) throws java.io.IOException
meth public void writeParquet(java.io.OutputStream) throws java.io.IOException
supr java.lang.Object
hfds filter,hasRowIds,limit,part,selection,table
hcls Rows

CLSS public final dev.tarn.ScanPart
intf java.io.Serializable
meth public java.lang.String toString()
meth public long estimatedBytes()
meth public long estimatedRows()
supr java.lang.Object
hfds bytes,endRowId,firstRowId,hasPending,rows,serialVersionUID,view

CLSS public final dev.tarn.SchemaMismatchException
cons public init(java.lang.String)
supr dev.tarn.InvalidInputException
hfds serialVersionUID

CLSS public final dev.tarn.Search
fld public final static java.lang.String DISTANCE = "_distance"
meth public !varargs dev.tarn.Search select(java.lang.String[])
meth public !varargs dev.tarn.Search where(java.lang.String,java.lang.Object[])
meth public dev.tarn.Search exact()
meth public dev.tarn.Search graphWidth(int)
meth public dev.tarn.Search limit(int)
meth public dev.tarn.Search metric(dev.tarn.Metric)
meth public dev.tarn.Search probes(int)
meth public dev.tarn.Search refine(int)
meth public dev.tarn.Search source(dev.tarn.Source)
meth public java.util.List<dev.tarn.Row> rows()
meth public java.util.List<java.util.List<dev.tarn.Row>> batch()
meth public java.util.concurrent.CompletableFuture<java.util.List<dev.tarn.Row>> rowsAsync()
supr java.lang.Object
hfds column,filter,graphWidth,isExact,limit,metric,probes,queries,refine,selection,table

CLSS public final dev.tarn.Session
innr public final static Builder
intf java.lang.AutoCloseable
meth public dev.tarn.SessionStats stats()
meth public dev.tarn.Table create(java.lang.String,dev.tarn.Input,java.lang.String,dev.tarn.TableOptions)
meth public dev.tarn.Table open(dev.tarn.SnapshotRef)
meth public dev.tarn.Table open(dev.tarn.SnapshotRef,dev.tarn.TableOptions)
meth public dev.tarn.Table open(java.lang.String)
meth public dev.tarn.Table open(java.lang.String,dev.tarn.TableOptions)
meth public dev.tarn.Table open(java.lang.String,java.util.Map<java.lang.String,java.lang.String>)
meth public java.util.List<java.lang.String> listTables(java.lang.String,dev.tarn.TableOptions)
meth public static dev.tarn.Session global()
meth public static dev.tarn.Session$Builder builder()
meth public void close()
meth public void drop(java.lang.String,dev.tarn.TableOptions)
meth public void setAutoMerge(boolean)
supr java.lang.Object
hfds bean,global,handle

CLSS public final static dev.tarn.Session$Builder
 outer dev.tarn.Session
meth public dev.tarn.Session build()
meth public dev.tarn.Session$Builder autoMerge(boolean)
meth public dev.tarn.Session$Builder cacheBytes(long)
meth public dev.tarn.Session$Builder cacheData(boolean)
meth public dev.tarn.Session$Builder cpuThreads(int)
meth public dev.tarn.Session$Builder jmxName(java.lang.String)
meth public dev.tarn.Session$Builder maxRequests(int)
meth public dev.tarn.Session$Builder memoryBudgetBytes(long)
meth public dev.tarn.Session$Builder recordLatencies(boolean)
meth public dev.tarn.Session$Builder secondCache(java.lang.String)
meth public dev.tarn.Session$Builder secondCache(java.lang.String,dev.tarn.TableOptions)
meth public dev.tarn.Session$Builder secondCacheBytes(long)
meth public dev.tarn.Session$Builder spillDirectory(java.nio.file.Path)
supr java.lang.Object
hfds autoMerge,cacheBytes,cacheData,cpuThreads,jmxName,maxRequests,memoryBudgetBytes,recordLatencies,secondCache,secondCacheBytes,secondCacheOptions,spillDirectory

CLSS public final dev.tarn.SessionStats
meth public java.lang.String toString()
meth public java.util.Map<java.lang.String,dev.tarn.Latencies> latencies()
meth public java.util.Map<java.lang.String,java.lang.Long> counters()
meth public java.util.Map<java.lang.String,java.lang.Long> gauges()
meth public long generationsOpened()
meth public long requests()
meth public long storeHits()
meth public long storesBuilt()
supr java.lang.Object
hfds counters,gauges,latencies

CLSS public final dev.tarn.SetAsideGeneration
meth public java.lang.String name()
meth public java.lang.String problem()
meth public java.lang.String toString()
meth public java.util.Optional<java.lang.String> copyUri()
meth public java.util.Optional<java.util.List<java.lang.Object>> keys()
supr java.lang.Object
hfds copyUri,keys,name,problem

CLSS public final dev.tarn.SnapshotExpiredException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.SnapshotRef
intf java.io.Serializable
meth public boolean equals(java.lang.Object)
meth public int hashCode()
meth public java.lang.String toString()
meth public java.lang.String uri()
supr java.lang.Object
hfds serialVersionUID,uri,view

CLSS public final !enum dev.tarn.Source
fld public final static dev.tarn.Source ALL
fld public final static dev.tarn.Source BASE
fld public final static dev.tarn.Source WAL
meth public static dev.tarn.Source valueOf(java.lang.String)
meth public static dev.tarn.Source[] values()
supr java.lang.Enum<dev.tarn.Source>

CLSS public final dev.tarn.StagedCommit
meth public dev.tarn.Changes append()
meth public dev.tarn.Changes overwrite()
meth public dev.tarn.Changes upsert()
meth public dev.tarn.StagedCommit once(java.lang.String,long)
supr java.lang.Object
hfds batch,stream,table,writes

CLSS public final dev.tarn.StagedWrite
intf java.io.Serializable
supr java.lang.Object
hfds bytes,serialVersionUID

CLSS public final dev.tarn.StorageException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.Table
fld public final static java.time.Duration DEFAULT_CLEANUP_AGE
intf java.lang.AutoCloseable
meth public !varargs dev.tarn.Changes delete(java.lang.String,java.lang.Object[])
meth public !varargs java.util.List<dev.tarn.Row> take(long[],java.lang.String[])
meth public !varargs long addColumns(org.apache.arrow.vector.types.pojo.Field[])
meth public !varargs long count(java.lang.String,java.lang.Object[])
meth public !varargs long dropColumns(java.lang.String[])
meth public dev.tarn.Changes append(dev.tarn.Input)
meth public dev.tarn.Changes append(java.util.Collection<dev.tarn.Row>)
meth public dev.tarn.Changes deleteKeys(java.util.Collection<?>)
meth public dev.tarn.Changes overwrite(dev.tarn.Input)
meth public dev.tarn.Changes overwrite(java.util.Collection<dev.tarn.Row>)
meth public dev.tarn.Changes upsert(dev.tarn.Input)
meth public dev.tarn.Changes upsert(java.util.Collection<dev.tarn.Row>)
meth public dev.tarn.CleanupReport cleanup()
meth public dev.tarn.CleanupReport cleanup(java.time.Duration)
meth public dev.tarn.CleanupReport cleanupDryRun(java.time.Duration)
meth public dev.tarn.CompactionReport compact()
meth public dev.tarn.IndexBuild startIndex(java.lang.String,dev.tarn.IndexOptions)
meth public dev.tarn.IndexModel trainIndex(java.lang.String,dev.tarn.IndexOptions)
meth public dev.tarn.IndexSegment buildIndexSegment(dev.tarn.IndexModel,int,int)
meth public dev.tarn.Lookup lookup()
meth public dev.tarn.MaintenanceReport maintain()
meth public dev.tarn.MaintenanceReport maintain(java.time.Duration)
meth public dev.tarn.MergeInsert mergeInsert(dev.tarn.Input)
meth public dev.tarn.Scan scan()
meth public dev.tarn.Search search(java.lang.String,float[])
meth public dev.tarn.Search search(java.lang.String,java.util.List<float[]>)
meth public dev.tarn.SnapshotRef snapshot()
meth public dev.tarn.StagedCommit commit(java.util.Collection<dev.tarn.StagedWrite>)
meth public dev.tarn.TableInfo info()
meth public dev.tarn.TableWriter writer()
meth public dev.tarn.Update update()
meth public dev.tarn.VerificationReport verify()
meth public java.lang.String toString()
meth public java.lang.String uri()
meth public java.util.List<dev.tarn.DataFile> files()
meth public java.util.List<dev.tarn.SetAsideGeneration> setAsideCorruptGenerations()
meth public java.util.List<dev.tarn.VersionInfo> versions()
meth public java.util.List<dev.tarn.VersionInfo> versions(int)
meth public java.util.List<java.util.Optional<dev.tarn.Row>> getAll(java.util.List<?>)
meth public java.util.Map<java.lang.String,java.lang.Long> tags()
meth public java.util.Optional<byte[]> getBlob(java.lang.Object,java.lang.String)
meth public java.util.Optional<byte[]> getBlob(java.lang.Object,java.lang.String,dev.tarn.Source)
meth public java.util.Optional<dev.tarn.Blob> openBlob(java.lang.Object,java.lang.String)
meth public java.util.Optional<dev.tarn.Row> get(java.lang.Object)
meth public java.util.Optional<dev.tarn.Row> get(java.lang.Object,dev.tarn.Source)
meth public java.util.Optional<java.lang.String> keyColumn()
meth public java.util.concurrent.CompletableFuture<java.lang.Void> ingestAsync(java.util.Collection<dev.tarn.Row>)
meth public java.util.concurrent.CompletableFuture<java.util.List<java.util.Optional<dev.tarn.Row>>> getAllAsync(java.util.List<?>)
meth public java.util.concurrent.CompletableFuture<java.util.Optional<byte[]>> getBlobAsync(java.lang.Object,java.lang.String)
meth public java.util.concurrent.CompletableFuture<java.util.Optional<dev.tarn.Row>> getAsync(java.lang.Object)
meth public long commitIndex(dev.tarn.IndexModel,java.util.Collection<dev.tarn.IndexSegment>)
meth public long count()
meth public long count(dev.tarn.Source)
meth public long createIndex(java.lang.String,dev.tarn.IndexOptions)
meth public long createTag(java.lang.String)
meth public long createTag(java.lang.String,long)
meth public long mergeWal()
meth public long moveTag(java.lang.String)
meth public long moveTag(java.lang.String,long)
meth public long optimizeIndex(java.lang.String)
meth public long renameColumn(java.lang.String,java.lang.String)
meth public long restoreTag(java.lang.String)
meth public long restoreVersion(long)
meth public long version()
meth public org.apache.arrow.vector.types.pojo.Schema schema()
meth public void close()
meth public void copyTo(java.lang.String)
meth public void copyTo(java.lang.String,dev.tarn.TableOptions)
meth public void deleteTag(java.lang.String)
meth public void ingest(java.util.Collection<dev.tarn.Row>)
meth public void prewarm()
supr java.lang.Object
hfds handle,lookup,uri

CLSS public final dev.tarn.TableExistsException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.TableInfo
meth public int formatVersion()
meth public java.lang.String toString()
meth public java.util.List<dev.tarn.IndexInfo> indexes()
meth public java.util.List<java.lang.String> maintenanceDue()
meth public long baseRows()
meth public long deletedRows()
meth public long fragments()
meth public long pendingGenerations()
meth public long sizeBytes()
meth public long version()
supr java.lang.Object
hfds baseRows,deletedRows,formatVersion,fragments,indexes,maintenanceDue,pendingGenerations,sizeBytes,version

CLSS public final dev.tarn.TableNotFoundException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.TableOptions
meth public dev.tarn.TableOptions asOf(java.time.Instant)
meth public dev.tarn.TableOptions atTag(java.lang.String)
meth public dev.tarn.TableOptions atVersion(long)
meth public dev.tarn.TableOptions autoMerge(boolean)
meth public dev.tarn.TableOptions backlogLimit(int)
meth public dev.tarn.TableOptions credentials(dev.tarn.CredentialsProvider)
meth public dev.tarn.TableOptions freshness(dev.tarn.Freshness)
meth public dev.tarn.TableOptions timeout(java.time.Duration)
meth public static dev.tarn.TableOptions defaults()
meth public static dev.tarn.TableOptions of(java.util.Map<java.lang.String,java.lang.String>)
supr java.lang.Object
hfds at,autoMerge,backlogLimit,credentials,freshness,storage,timeoutNanos

CLSS public final dev.tarn.TableWriter
intf java.lang.AutoCloseable
meth public !varargs void delete(long[])
meth public dev.tarn.StagedWrite finish()
meth public void close()
meth public void write(dev.tarn.Input)
meth public void write(java.util.Collection<dev.tarn.Row>)
supr java.lang.Object
hfds handle

CLSS public final dev.tarn.Tarn
meth public static dev.tarn.Table create(java.lang.String,dev.tarn.Input,java.lang.String,dev.tarn.TableOptions)
meth public static dev.tarn.Table create(java.lang.String,org.apache.arrow.vector.types.pojo.Schema,java.lang.String)
meth public static dev.tarn.Table open(dev.tarn.SnapshotRef)
meth public static dev.tarn.Table open(dev.tarn.SnapshotRef,dev.tarn.TableOptions)
meth public static dev.tarn.Table open(java.lang.String)
meth public static dev.tarn.Table open(java.lang.String,dev.tarn.TableOptions)
meth public static dev.tarn.Table open(java.lang.String,java.util.Map<java.lang.String,java.lang.String>)
meth public static void drop(java.lang.String,dev.tarn.TableOptions)
supr java.lang.Object

CLSS public dev.tarn.TarnException
cons public init(java.lang.String)
supr java.lang.RuntimeException
hfds serialVersionUID

CLSS public final dev.tarn.UnsupportedException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.Update
meth public !varargs dev.tarn.Update compute(java.lang.String,java.lang.String,java.lang.Object[])
meth public !varargs dev.tarn.Update where(java.lang.String,java.lang.Object[])
meth public dev.tarn.Changes run()
meth public dev.tarn.Update set(java.lang.String,java.lang.Object)
supr java.lang.Object
hfds assignments,filter,table

CLSS public final dev.tarn.VerificationReport
meth public boolean isSound()
meth public java.lang.String toString()
meth public java.util.List<java.lang.String> problems()
meth public long baseRows()
meth public long files()
meth public long version()
meth public long versions()
supr java.lang.Object
hfds baseRows,files,problems,version,versions

CLSS public final dev.tarn.VersionInfo
meth public java.lang.String operation()
meth public java.lang.String toString()
meth public java.time.Instant committedAt()
meth public long baseRows()
meth public long version()
supr java.lang.Object
hfds baseRows,committedAt,operation,version

CLSS public final dev.tarn.VersionNotFoundException
cons public init(java.lang.String)
supr dev.tarn.TarnException
hfds serialVersionUID

CLSS public final dev.tarn.micrometer.TarnMetrics
cons public init(dev.tarn.Session,java.lang.String)
intf io.micrometer.core.instrument.binder.MeterBinder
meth public void bindTo(io.micrometer.core.instrument.MeterRegistry)
supr java.lang.Object
hfds LIMITS_MICROS,MAX_AGE,session,stats,tags,takenNanos

CLSS abstract interface dev.tarn.package-info
 anno 0 org.jspecify.annotations.NullMarked()

CLSS public final dev.tarn.spark.TarnCatalog
cons public init()
intf org.apache.spark.sql.connector.catalog.ProcedureCatalog
intf org.apache.spark.sql.connector.catalog.SupportsNamespaces
intf org.apache.spark.sql.connector.catalog.TableCatalog
meth public !varargs org.apache.spark.sql.connector.catalog.Table alterTable(org.apache.spark.sql.connector.catalog.Identifier,org.apache.spark.sql.connector.catalog.TableChange[]) throws org.apache.spark.sql.catalyst.analysis.NoSuchTableException
meth public !varargs void alterNamespace(java.lang.String[],org.apache.spark.sql.connector.catalog.NamespaceChange[])
meth public boolean dropNamespace(java.lang.String[],boolean)
meth public boolean dropTable(org.apache.spark.sql.connector.catalog.Identifier)
meth public boolean purgeTable(org.apache.spark.sql.connector.catalog.Identifier)
meth public java.lang.String name()
meth public java.lang.String[][] listNamespaces()
meth public java.lang.String[][] listNamespaces(java.lang.String[])
meth public java.util.Map<java.lang.String,java.lang.String> loadNamespaceMetadata(java.lang.String[]) throws org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException
meth public org.apache.spark.sql.connector.catalog.Identifier[] listTables(java.lang.String[])
meth public org.apache.spark.sql.connector.catalog.Table createTable(org.apache.spark.sql.connector.catalog.Identifier,org.apache.spark.sql.types.StructType,org.apache.spark.sql.connector.expressions.Transform[],java.util.Map<java.lang.String,java.lang.String>) throws org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException
meth public org.apache.spark.sql.connector.catalog.Table loadTable(org.apache.spark.sql.connector.catalog.Identifier) throws org.apache.spark.sql.catalyst.analysis.NoSuchTableException
meth public org.apache.spark.sql.connector.catalog.Table loadTable(org.apache.spark.sql.connector.catalog.Identifier,java.lang.String) throws org.apache.spark.sql.catalyst.analysis.NoSuchTableException
meth public org.apache.spark.sql.connector.catalog.Table loadTable(org.apache.spark.sql.connector.catalog.Identifier,long) throws org.apache.spark.sql.catalyst.analysis.NoSuchTableException
meth public org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure loadProcedure(org.apache.spark.sql.connector.catalog.Identifier)
meth public void createNamespace(java.lang.String[],java.util.Map<java.lang.String,java.lang.String>)
meth public void initialize(java.lang.String,org.apache.spark.sql.util.CaseInsensitiveStringMap)
meth public void renameTable(org.apache.spark.sql.connector.catalog.Identifier,org.apache.spark.sql.connector.catalog.Identifier)
supr java.lang.Object

CLSS public final dev.tarn.spark.TarnSource
cons public init()
intf org.apache.spark.sql.connector.catalog.TableProvider
intf org.apache.spark.sql.sources.CreatableRelationProvider
intf org.apache.spark.sql.sources.DataSourceRegister
meth public boolean supportsDataType(org.apache.spark.sql.types.DataType)
meth public boolean supportsExternalMetadata()
meth public java.lang.String shortName()
meth public org.apache.spark.sql.connector.catalog.Table getTable(org.apache.spark.sql.types.StructType,org.apache.spark.sql.connector.expressions.Transform[],java.util.Map<java.lang.String,java.lang.String>)
meth public org.apache.spark.sql.sources.BaseRelation createRelation(org.apache.spark.sql.SQLContext,org.apache.spark.sql.SaveMode,scala.collection.immutable.Map<java.lang.String,java.lang.String>,org.apache.spark.sql.Dataset<org.apache.spark.sql.Row>)
meth public org.apache.spark.sql.types.StructType inferSchema(org.apache.spark.sql.util.CaseInsensitiveStringMap)
supr java.lang.Object
hfds NAME,loaded
hcls Unmade

CLSS public final dev.tarn.spark.TarnSpark
innr public abstract interface static SearchSettings
meth public !varargs org.apache.spark.sql.Dataset<org.apache.spark.sql.Row> lookUp(org.apache.spark.sql.Dataset<org.apache.spark.sql.Row>,java.lang.String,java.lang.String[])
meth public !varargs org.apache.spark.sql.Dataset<org.apache.spark.sql.Row> search(org.apache.spark.sql.Dataset<org.apache.spark.sql.Row>,java.lang.String,java.lang.String,dev.tarn.spark.TarnSpark$SearchSettings,java.lang.String[])
meth public dev.tarn.Table open()
meth public long createIndex(java.lang.String,dev.tarn.IndexOptions)
meth public long createIndex(java.lang.String,dev.tarn.IndexOptions,int)
meth public org.apache.spark.sql.Dataset<org.apache.spark.sql.Row> lookUp(org.apache.spark.sql.Dataset<org.apache.spark.sql.Row>,java.lang.String,java.util.List<java.lang.String>)
meth public org.apache.spark.sql.Dataset<org.apache.spark.sql.Row> search(org.apache.spark.sql.Dataset<org.apache.spark.sql.Row>,java.lang.String,java.lang.String,int,java.util.List<java.lang.String>)
meth public static dev.tarn.spark.TarnSpark at(org.apache.spark.sql.SparkSession,java.lang.String)
meth public static dev.tarn.spark.TarnSpark at(org.apache.spark.sql.SparkSession,java.lang.String,java.util.Map<java.lang.String,java.lang.String>)
meth public static dev.tarn.spark.TarnSpark named(org.apache.spark.sql.SparkSession,java.lang.String)
supr java.lang.Object
hfds MIN_SEGMENT_ROWS,options,place,spark

CLSS public abstract interface static dev.tarn.spark.TarnSpark$SearchSettings
 outer dev.tarn.spark.TarnSpark
 anno 0 java.lang.FunctionalInterface()
intf java.io.Serializable
meth public abstract dev.tarn.Search apply(dev.tarn.Search)

CLSS public abstract interface io.micrometer.core.instrument.binder.MeterBinder
meth public abstract void bindTo(io.micrometer.core.instrument.MeterRegistry)
 anno 1 io.micrometer.common.lang.NonNull()

CLSS public abstract interface java.io.Closeable
intf java.lang.AutoCloseable
meth public abstract void close() throws java.io.IOException

CLSS public abstract interface java.io.Serializable

CLSS public abstract interface java.lang.AutoCloseable
meth public abstract void close() throws java.lang.Exception

CLSS public abstract interface java.lang.Comparable<%0 extends java.lang.Object>
meth public abstract int compareTo({java.lang.Comparable%0})

CLSS public abstract java.lang.Enum<%0 extends java.lang.Enum<{java.lang.Enum%0}>>
cons protected init(java.lang.String,int)
innr public final static EnumDesc
intf java.io.Serializable
intf java.lang.Comparable<{java.lang.Enum%0}>
intf java.lang.constant.Constable
meth protected final java.lang.Object clone() throws java.lang.CloneNotSupportedException
meth protected final void finalize()
meth public final boolean equals(java.lang.Object)
meth public final int compareTo({java.lang.Enum%0})
meth public final int hashCode()
meth public final int ordinal()
meth public final java.lang.Class<{java.lang.Enum%0}> getDeclaringClass()
meth public final java.lang.String name()
meth public final java.util.Optional<java.lang.Enum$EnumDesc<{java.lang.Enum%0}>> describeConstable()
meth public java.lang.String toString()
meth public static <%0 extends java.lang.Enum<{%%0}>> {%%0} valueOf(java.lang.Class<{%%0}>,java.lang.String)
supr java.lang.Object
hfds name,ordinal

CLSS public java.lang.Exception
cons protected init(java.lang.String,java.lang.Throwable,boolean,boolean)
cons public init()
cons public init(java.lang.String)
cons public init(java.lang.String,java.lang.Throwable)
cons public init(java.lang.Throwable)
supr java.lang.Throwable
hfds serialVersionUID

CLSS public abstract interface !annotation java.lang.FunctionalInterface
 anno 0 java.lang.annotation.Documented()
 anno 0 java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy value=RUNTIME)
 anno 0 java.lang.annotation.Target(java.lang.annotation.ElementType[] value=[TYPE])
intf java.lang.annotation.Annotation

CLSS public java.lang.Object
cons public init()
meth protected java.lang.Object clone() throws java.lang.CloneNotSupportedException
meth protected void finalize() throws java.lang.Throwable
 anno 0 java.lang.Deprecated(boolean forRemoval=false, java.lang.String since="9")
meth public boolean equals(java.lang.Object)
meth public final java.lang.Class<?> getClass()
meth public final void notify()
meth public final void notifyAll()
meth public final void wait() throws java.lang.InterruptedException
meth public final void wait(long) throws java.lang.InterruptedException
meth public final void wait(long,int) throws java.lang.InterruptedException
meth public int hashCode()
meth public java.lang.String toString()

CLSS public abstract java.lang.Record
cons protected init()
meth public abstract boolean equals(java.lang.Object)
meth public abstract int hashCode()
meth public abstract java.lang.String toString()
supr java.lang.Object

CLSS public java.lang.RuntimeException
cons protected init(java.lang.String,java.lang.Throwable,boolean,boolean)
cons public init()
cons public init(java.lang.String)
cons public init(java.lang.String,java.lang.Throwable)
cons public init(java.lang.Throwable)
supr java.lang.Exception
hfds serialVersionUID

CLSS public java.lang.Throwable
cons protected init(java.lang.String,java.lang.Throwable,boolean,boolean)
cons public init()
cons public init(java.lang.String)
cons public init(java.lang.String,java.lang.Throwable)
cons public init(java.lang.Throwable)
intf java.io.Serializable
meth public final java.lang.Throwable[] getSuppressed()
meth public final void addSuppressed(java.lang.Throwable)
meth public java.lang.StackTraceElement[] getStackTrace()
meth public java.lang.String getLocalizedMessage()
meth public java.lang.String getMessage()
meth public java.lang.String toString()
meth public java.lang.Throwable fillInStackTrace()
meth public java.lang.Throwable getCause()
meth public java.lang.Throwable initCause(java.lang.Throwable)
meth public void printStackTrace()
meth public void printStackTrace(java.io.PrintStream)
meth public void printStackTrace(java.io.PrintWriter)
meth public void setStackTrace(java.lang.StackTraceElement[])
supr java.lang.Object
hfds CAUSE_CAPTION,EMPTY_THROWABLE_ARRAY,NULL_CAUSE_MESSAGE,SELF_SUPPRESSION_MESSAGE,SUPPRESSED_CAPTION,SUPPRESSED_SENTINEL,UNASSIGNED_STACK,backtrace,cause,depth,detailMessage,serialVersionUID,stackTrace,suppressedExceptions
hcls PrintStreamOrWriter,SentinelHolder,WrappedPrintStream,WrappedPrintWriter

CLSS public abstract interface java.lang.annotation.Annotation
meth public abstract boolean equals(java.lang.Object)
meth public abstract int hashCode()
meth public abstract java.lang.Class<? extends java.lang.annotation.Annotation> annotationType()
meth public abstract java.lang.String toString()

CLSS public abstract interface !annotation java.lang.annotation.Documented
 anno 0 java.lang.annotation.Documented()
 anno 0 java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy value=RUNTIME)
 anno 0 java.lang.annotation.Target(java.lang.annotation.ElementType[] value=[ANNOTATION_TYPE])
intf java.lang.annotation.Annotation

CLSS public abstract interface !annotation java.lang.annotation.Retention
 anno 0 java.lang.annotation.Documented()
 anno 0 java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy value=RUNTIME)
 anno 0 java.lang.annotation.Target(java.lang.annotation.ElementType[] value=[ANNOTATION_TYPE])
intf java.lang.annotation.Annotation
meth public abstract java.lang.annotation.RetentionPolicy value()

CLSS public abstract interface !annotation java.lang.annotation.Target
 anno 0 java.lang.annotation.Documented()
 anno 0 java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy value=RUNTIME)
 anno 0 java.lang.annotation.Target(java.lang.annotation.ElementType[] value=[ANNOTATION_TYPE])
intf java.lang.annotation.Annotation
meth public abstract java.lang.annotation.ElementType[] value()

CLSS public abstract interface java.lang.constant.Constable
meth public abstract java.util.Optional<? extends java.lang.constant.ConstantDesc> describeConstable()

CLSS public abstract interface java.nio.channels.ByteChannel
intf java.nio.channels.ReadableByteChannel
intf java.nio.channels.WritableByteChannel

CLSS public abstract interface java.nio.channels.Channel
intf java.io.Closeable
meth public abstract boolean isOpen()
meth public abstract void close() throws java.io.IOException

CLSS public abstract interface java.nio.channels.ReadableByteChannel
intf java.nio.channels.Channel
meth public abstract int read(java.nio.ByteBuffer) throws java.io.IOException

CLSS public abstract interface java.nio.channels.SeekableByteChannel
intf java.nio.channels.ByteChannel
meth public abstract int read(java.nio.ByteBuffer) throws java.io.IOException
meth public abstract int write(java.nio.ByteBuffer) throws java.io.IOException
meth public abstract java.nio.channels.SeekableByteChannel position(long) throws java.io.IOException
meth public abstract java.nio.channels.SeekableByteChannel truncate(long) throws java.io.IOException
meth public abstract long position() throws java.io.IOException
meth public abstract long size() throws java.io.IOException

CLSS public abstract interface java.nio.channels.WritableByteChannel
intf java.nio.channels.Channel
meth public abstract int write(java.nio.ByteBuffer) throws java.io.IOException

CLSS public abstract interface !annotation org.apache.spark.annotation.Evolving
 anno 0 java.lang.annotation.Documented()
 anno 0 java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy value=RUNTIME)
 anno 0 java.lang.annotation.Target(java.lang.annotation.ElementType[] value=[TYPE, FIELD, METHOD, PARAMETER, CONSTRUCTOR, LOCAL_VARIABLE, PACKAGE])
intf java.lang.annotation.Annotation

CLSS public abstract interface !annotation org.apache.spark.annotation.Stable
 anno 0 java.lang.annotation.Documented()
 anno 0 java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy value=RUNTIME)
 anno 0 java.lang.annotation.Target(java.lang.annotation.ElementType[] value=[TYPE, FIELD, METHOD, PARAMETER, CONSTRUCTOR, LOCAL_VARIABLE, PACKAGE])
intf java.lang.annotation.Annotation

CLSS public abstract interface org.apache.spark.sql.connector.catalog.CatalogPlugin
 anno 0 org.apache.spark.annotation.Evolving()
meth public abstract java.lang.String name()
meth public abstract void initialize(java.lang.String,org.apache.spark.sql.util.CaseInsensitiveStringMap)
meth public java.lang.String[] defaultNamespace()

CLSS public abstract interface org.apache.spark.sql.connector.catalog.ProcedureCatalog
 anno 0 org.apache.spark.annotation.Evolving()
intf org.apache.spark.sql.connector.catalog.CatalogPlugin
meth public abstract org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure loadProcedure(org.apache.spark.sql.connector.catalog.Identifier)

CLSS public abstract interface org.apache.spark.sql.connector.catalog.SupportsNamespaces
 anno 0 org.apache.spark.annotation.Evolving()
fld public final static java.lang.String PROP_COMMENT = "comment"
fld public final static java.lang.String PROP_LOCATION = "location"
fld public final static java.lang.String PROP_OWNER = "owner"
intf org.apache.spark.sql.connector.catalog.CatalogPlugin
meth public abstract !varargs void alterNamespace(java.lang.String[],org.apache.spark.sql.connector.catalog.NamespaceChange[]) throws org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException
meth public abstract boolean dropNamespace(java.lang.String[],boolean) throws org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException,org.apache.spark.sql.catalyst.analysis.NonEmptyNamespaceException
meth public abstract java.lang.String[][] listNamespaces() throws org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException
meth public abstract java.lang.String[][] listNamespaces(java.lang.String[]) throws org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException
meth public abstract java.util.Map<java.lang.String,java.lang.String> loadNamespaceMetadata(java.lang.String[]) throws org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException
meth public abstract void createNamespace(java.lang.String[],java.util.Map<java.lang.String,java.lang.String>) throws org.apache.spark.sql.catalyst.analysis.NamespaceAlreadyExistsException
meth public boolean namespaceExists(java.lang.String[])

CLSS public abstract interface org.apache.spark.sql.connector.catalog.TableCatalog
 anno 0 org.apache.spark.annotation.Evolving()
fld public final static java.lang.String OPTION_PREFIX = "option."
fld public final static java.lang.String PROP_COLLATION = "collation"
fld public final static java.lang.String PROP_COMMENT = "comment"
fld public final static java.lang.String PROP_EXTERNAL = "external"
fld public final static java.lang.String PROP_IS_MANAGED_LOCATION = "is_managed_location"
fld public final static java.lang.String PROP_LOCATION = "location"
fld public final static java.lang.String PROP_OWNER = "owner"
fld public final static java.lang.String PROP_PROVIDER = "provider"
intf org.apache.spark.sql.connector.catalog.CatalogPlugin
meth public abstract !varargs org.apache.spark.sql.connector.catalog.Table alterTable(org.apache.spark.sql.connector.catalog.Identifier,org.apache.spark.sql.connector.catalog.TableChange[]) throws org.apache.spark.sql.catalyst.analysis.NoSuchTableException
meth public abstract boolean dropTable(org.apache.spark.sql.connector.catalog.Identifier)
meth public abstract org.apache.spark.sql.connector.catalog.Identifier[] listTables(java.lang.String[]) throws org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException
meth public abstract org.apache.spark.sql.connector.catalog.Table loadTable(org.apache.spark.sql.connector.catalog.Identifier) throws org.apache.spark.sql.catalyst.analysis.NoSuchTableException
meth public abstract void renameTable(org.apache.spark.sql.connector.catalog.Identifier,org.apache.spark.sql.connector.catalog.Identifier) throws org.apache.spark.sql.catalyst.analysis.NoSuchTableException,org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException
meth public boolean purgeTable(org.apache.spark.sql.connector.catalog.Identifier)
meth public boolean tableExists(org.apache.spark.sql.connector.catalog.Identifier)
meth public boolean useNullableQuerySchema()
meth public java.util.Set<org.apache.spark.sql.connector.catalog.TableCatalogCapability> capabilities()
meth public org.apache.spark.sql.connector.catalog.Table createTable(org.apache.spark.sql.connector.catalog.Identifier,org.apache.spark.sql.connector.catalog.Column[],org.apache.spark.sql.connector.expressions.Transform[],java.util.Map<java.lang.String,java.lang.String>) throws org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException,org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException
meth public org.apache.spark.sql.connector.catalog.Table createTable(org.apache.spark.sql.connector.catalog.Identifier,org.apache.spark.sql.types.StructType,org.apache.spark.sql.connector.expressions.Transform[],java.util.Map<java.lang.String,java.lang.String>) throws org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException,org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException
 anno 0 java.lang.Deprecated(boolean forRemoval=false, java.lang.String since="3.4.0")
meth public org.apache.spark.sql.connector.catalog.Table loadTable(org.apache.spark.sql.connector.catalog.Identifier,java.lang.String) throws org.apache.spark.sql.catalyst.analysis.NoSuchTableException
meth public org.apache.spark.sql.connector.catalog.Table loadTable(org.apache.spark.sql.connector.catalog.Identifier,java.util.Set<org.apache.spark.sql.connector.catalog.TableWritePrivilege>) throws org.apache.spark.sql.catalyst.analysis.NoSuchTableException
meth public org.apache.spark.sql.connector.catalog.Table loadTable(org.apache.spark.sql.connector.catalog.Identifier,long) throws org.apache.spark.sql.catalyst.analysis.NoSuchTableException
meth public void invalidateTable(org.apache.spark.sql.connector.catalog.Identifier)

CLSS public abstract interface org.apache.spark.sql.connector.catalog.TableProvider
 anno 0 org.apache.spark.annotation.Evolving()
meth public abstract org.apache.spark.sql.connector.catalog.Table getTable(org.apache.spark.sql.types.StructType,org.apache.spark.sql.connector.expressions.Transform[],java.util.Map<java.lang.String,java.lang.String>)
meth public abstract org.apache.spark.sql.types.StructType inferSchema(org.apache.spark.sql.util.CaseInsensitiveStringMap)
meth public boolean supportsExternalMetadata()
meth public org.apache.spark.sql.connector.expressions.Transform[] inferPartitioning(org.apache.spark.sql.util.CaseInsensitiveStringMap)

CLSS public abstract interface org.apache.spark.sql.sources.CreatableRelationProvider
 anno 0 org.apache.spark.annotation.Stable()
meth public abstract org.apache.spark.sql.sources.BaseRelation createRelation(org.apache.spark.sql.SQLContext,org.apache.spark.sql.SaveMode,scala.collection.immutable.Map<java.lang.String,java.lang.String>,org.apache.spark.sql.Dataset<org.apache.spark.sql.Row>)
meth public boolean supportsDataType(org.apache.spark.sql.types.DataType)
meth public static void $init$(org.apache.spark.sql.sources.CreatableRelationProvider)

CLSS public abstract interface org.apache.spark.sql.sources.DataSourceRegister
 anno 0 org.apache.spark.annotation.Stable()
meth public abstract java.lang.String shortName()

CLSS public abstract interface !annotation org.jspecify.annotations.NullMarked
 anno 0 java.lang.annotation.Documented()
 anno 0 java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy value=RUNTIME)
 anno 0 java.lang.annotation.Target(java.lang.annotation.ElementType[] value=[MODULE, PACKAGE, TYPE, METHOD, CONSTRUCTOR])
intf java.lang.annotation.Annotation

CLSS public abstract interface !annotation scala.reflect.ScalaSignature
 anno 0 java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy value=RUNTIME)
 anno 0 java.lang.annotation.Target(java.lang.annotation.ElementType[] value=[TYPE])
intf java.lang.annotation.Annotation
meth public abstract java.lang.String bytes()

