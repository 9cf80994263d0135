// Spends its time in the standard library's sort.
#[inline(never)]
fn order_words(seed: u64) -> usize {
    let mut words: Vec<String> = (0..50000).map(|i| (i * seed % 50021).to_string()).collect();
    words.sort();
    words[7].len()
}

fn main() {
    println!("held");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    std::hint::black_box((7000..7040).map(order_words).sum::<usize>());
}
