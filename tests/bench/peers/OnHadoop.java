import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.io.IntWritable;

/** The workloads on Hadoop's local runner, answering requests as serving.py does. */
public class OnHadoop {
    public static class Users extends Mapper<LongWritable, Text, Text, IntWritable> {
        private final Text user = new Text();
        private final IntWritable one = new IntWritable(1);

        protected void map(LongWritable offset, Text line, Context out) throws IOException, InterruptedException {
            user.set(line.toString().split(",")[0]);
            out.write(user, one);
        }
    }

    public static class Stars extends Mapper<LongWritable, Text, Text, DoubleWritable> {
        private final Text movie = new Text();
        private final DoubleWritable stars = new DoubleWritable();

        protected void map(LongWritable offset, Text line, Context out) throws IOException, InterruptedException {
            String[] fields = line.toString().split(",");
            movie.set(fields[1]);
            stars.set(Double.parseDouble(fields[2]));
            out.write(movie, stars);
        }
    }

    public static class Mean extends Reducer<Text, DoubleWritable, Text, DoubleWritable> {
        protected void reduce(Text movie, Iterable<DoubleWritable> all, Context out)
                throws IOException, InterruptedException {
            double total = 0, count = 0;
            for (DoubleWritable stars : all) {
                total += stars.get();
                count++;
            }
            out.write(movie, new DoubleWritable(total / count));
        }
    }

    public static class Lines extends Mapper<LongWritable, Text, Text, NullWritable> {
        protected void map(LongWritable offset, Text line, Context out) throws IOException, InterruptedException {
            out.write(line, NullWritable.get());
        }
    }

    public static class Matches extends Lines {
        private final Matcher matcher = Pattern.compile("xyz").matcher("");

        protected void map(LongWritable offset, Text line, Context out) throws IOException, InterruptedException {
            if (matcher.reset(line.toString()).find()) super.map(offset, line, out);
        }
    }

    /** A total order with no sampling pass, since the lines start with a uniform letter or digit. */
    public static class ByFirstByte extends Partitioner<Text, NullWritable> {
        private static final String ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

        public int getPartition(Text line, NullWritable nothing, int parts) {
            return ALPHABET.indexOf(line.getBytes()[0]) * parts / ALPHABET.length();
        }
    }

    static Job job(String name) throws IOException {
        int cores = Runtime.getRuntime().availableProcessors();
        Configuration settings = new Configuration();
        settings.setInt("mapreduce.local.map.tasks.maximum", cores);
        settings.setInt("mapreduce.local.reduce.tasks.maximum", cores);
        settings.setInt("mapreduce.client.completion.pollinterval", 20);
        settings.setInt("mapreduce.task.io.sort.mb", 320);
        settings.setInt("mapreduce.input.fileinputformat.split.minsize", 64 << 20);
        settings.set("hadoop.tmp.dir", System.getProperty("user.dir") + "/hadoop");
        Job job = Job.getInstance(settings);
        job.setNumReduceTasks(name.equals("grep") ? 0 : cores);
        job.setOutputKeyClass(Text.class);
        switch (name) {
            case "wordcount", "ratings" -> {
                job.setMapperClass(name.equals("ratings") ? Users.class : TokenCounterMapper.class);
                job.setCombinerClass(IntSumReducer.class);
                job.setReducerClass(IntSumReducer.class);
                job.setOutputValueClass(IntWritable.class);
            }
            case "mean" -> {
                job.setMapperClass(Stars.class);
                job.setReducerClass(Mean.class);
                job.setOutputValueClass(DoubleWritable.class);
            }
            default -> {
                job.setMapperClass(name.equals("grep") ? Matches.class : Lines.class);
                job.setPartitionerClass(ByFirstByte.class);
                job.setOutputValueClass(NullWritable.class);
            }
        }
        return job;
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null; ) {
            String[] request = line.split("\t");
            Job job = job(request[0]);
            FileInputFormat.addInputPath(job, new Path(request[1]));
            FileOutputFormat.setOutputPath(job, new Path(request[2]));
            if (!job.waitForCompletion(false)) System.exit(1);
            System.out.println("done");
        }
    }
}
